package native

// MPI holds what differs between vendors. A tag is the field's value in C.
var MPI struct {
	MPICH            int `c:"FS_MPICH"`
	HandleSize       int `c:"sizeof(MPI_Comm)"`
	StatusSize       int `c:"sizeof(MPI_Status)"`
	SourceOffset     int `c:"offsetof(MPI_Status, MPI_SOURCE)"`
	TagOffset        int `c:"offsetof(MPI_Status, MPI_TAG)"`
	ErrorOffset      int `c:"offsetof(MPI_Status, MPI_ERROR)"`
	MaxErrorString   int `c:"MPI_MAX_ERROR_STRING"`
	MaxProcessorName int `c:"MPI_MAX_PROCESSOR_NAME"`
	LongDoubleDigits int `c:"LDBL_MANT_DIG"`

	AnySource        int `c:"MPI_ANY_SOURCE"`
	AnyTag           int `c:"MPI_ANY_TAG"`
	ProcNull         int `c:"MPI_PROC_NULL"`
	Root             int `c:"MPI_ROOT"`
	Undefined        int `c:"MPI_UNDEFINED"`
	Ident            int `c:"MPI_IDENT"`
	Congruent        int `c:"MPI_CONGRUENT"`
	Similar          int `c:"MPI_SIMILAR"`
	Unequal          int `c:"MPI_UNEQUAL"`
	Cart             int `c:"MPI_CART"`
	Graph            int `c:"MPI_GRAPH"`
	TypeShared       int `c:"MPI_COMM_TYPE_SHARED"`
	TypeNeighborhood int `c:"MPIX_COMM_TYPE_NEIGHBORHOOD"`
	TagUB            int `c:"MPI_TAG_UB"`
	Appnum           int `c:"MPI_APPNUM"`

	Named      int `c:"MPI_COMBINER_NAMED"`
	Dup        int `c:"MPI_COMBINER_DUP"`
	Contiguous int `c:"MPI_COMBINER_CONTIGUOUS"`
	F90Real    int `c:"MPI_COMBINER_F90_REAL"`
	F90Complex int `c:"MPI_COMBINER_F90_COMPLEX"`
	F90Integer int `c:"MPI_COMBINER_F90_INTEGER"`

	InPlace        Address `c:"MPI_IN_PLACE"`
	StatusIgnore   Status  `c:"MPI_STATUS_IGNORE"`
	StatusesIgnore Status  `c:"MPI_STATUSES_IGNORE"`

	World          Comm       `c:"MPI_COMM_WORLD"`
	Self           Comm       `c:"MPI_COMM_SELF"`
	CommNull       Comm       `c:"MPI_COMM_NULL"`
	GroupNull      Group      `c:"MPI_GROUP_NULL"`
	RequestNull    Request    `c:"MPI_REQUEST_NULL"`
	MessageNull    Message    `c:"MPI_MESSAGE_NULL"`
	OpNull         Op         `c:"MPI_OP_NULL"`
	InfoNull       Info       `c:"MPI_INFO_NULL"`
	ErrorsAreFatal Errhandler `c:"MPI_ERRORS_ARE_FATAL"`
	ErrorsReturn   Errhandler `c:"MPI_ERRORS_RETURN"`

	DatatypeNull      Datatype `c:"MPI_DATATYPE_NULL"`
	Byte              Datatype `c:"MPI_BYTE"`
	Packed            Datatype `c:"MPI_PACKED"`
	Int               Datatype `c:"MPI_INT"`
	Long              Datatype `c:"MPI_LONG"`
	UnsignedLong      Datatype `c:"MPI_UNSIGNED_LONG"`
	LongInt           Datatype `c:"MPI_LONG_INT"`
	Wchar             Datatype `c:"MPI_WCHAR"`
	LongDouble        Datatype `c:"MPI_LONG_DOUBLE"`
	LongDoubleInt     Datatype `c:"MPI_LONG_DOUBLE_INT"`
	LongDoubleComplex Datatype `c:"MPI_C_LONG_DOUBLE_COMPLEX"`
	CxxLongComplex    Datatype `c:"MPI_CXX_LONG_DOUBLE_COMPLEX"`
	Integer           Datatype `c:"MPI_INTEGER"`
	Real              Datatype `c:"MPI_REAL"`
	Logical           Datatype `c:"MPI_LOGICAL"`
	DoublePrecision   Datatype `c:"MPI_DOUBLE_PRECISION"`

	ErrArg      Code `c:"MPI_ERR_ARG"`
	ErrBuffer   Code `c:"MPI_ERR_BUFFER"`
	ErrComm     Code `c:"MPI_ERR_COMM"`
	ErrCount    Code `c:"MPI_ERR_COUNT"`
	ErrDims     Code `c:"MPI_ERR_DIMS"`
	ErrGroup    Code `c:"MPI_ERR_GROUP"`
	ErrInStatus Code `c:"MPI_ERR_IN_STATUS"`
	ErrOp       Code `c:"MPI_ERR_OP"`
	ErrRank     Code `c:"MPI_ERR_RANK"`
	ErrRequest  Code `c:"MPI_ERR_REQUEST"`
	ErrRoot     Code `c:"MPI_ERR_ROOT"`
	ErrTag      Code `c:"MPI_ERR_TAG"`
	ErrTopology Code `c:"MPI_ERR_TOPOLOGY"`
	ErrTruncate Code `c:"MPI_ERR_TRUNCATE"`
	ErrType     Code `c:"MPI_ERR_TYPE"`

	// The layer's own; see layer.h.
	Shared   Address `c:"&fs_shared"`
	Comms    Notes   `c:"fs_comms"`
	Groups   Notes   `c:"fs_groups"`
	Requests Notes   `c:"fs_requests"`
	Messages Notes   `c:"fs_messages"`
	Token    int     `c:"FS_TOKEN"`
}
