package submit

// AgentCommand is the subcommand of farspan that calls [Agent.Serve], or with a folder as its argument [Agent.Keep].
const AgentCommand = "submit-agent"

// An agent begins with a line of greeting and version, since a login may print anything before
// it. Then each line is one JSON object: requests to the agent, and events from it.
// The agent leaves after its last event, or when its input ends. The part goes on.
const (
	greeting = "farspan agent, protocol "
	version  = "1"
)

// A request is, the first time, for a part. Any later one is only to cancel it.
type request struct {
	Folder string    `json:"folder,omitempty"` // the part's own, in the current one
	Start  *delivery `json:"start,omitempty"`  // if the part is new
	Output *offsets  `json:"output,omitempty"` // from where to send it, if at all
	Record bool      `json:"record,omitempty"` // send the job's, if this part has made it
	Cancel bool      `json:"cancel,omitempty"`
}

// A role is a part's place in its job.
type role struct {
	ID   string   `json:"id"` // the submission's
	Site string   `json:"site"`
	With []string `json:"with"` // all the job's sites

	Records bool `json:"records,omitempty"` // it makes the job's record
}

// A delivery is all that a part needs to start.
type delivery struct {
	role
	Slurm   bool   `json:"slurm"`
	Script  string `json:"script"`
	Command string `json:"command"` // which the script may have in quotes
	Sites   []byte `json:"sites"`
	Token   string `json:"token"`
}

// A stream is standard output or standard error.
type stream int

const (
	standardOutput stream = iota
	standardError
)

// offsets has a place in each stream.
type offsets [2]int64

// An event is a new status, some output, the record, or the agent's last word.
type event struct {
	Status *Status `json:"status,omitempty"`
	Stream stream  `json:"stream,omitempty"`
	Data   []byte  `json:"data,omitempty"`
	Record []byte  `json:"record,omitempty"`
	Note   string  `json:"note,omitempty"`  // for the user
	Error  string  `json:"error,omitempty"` // the request cannot be met
	Done   bool    `json:"done,omitempty"`  // the part has ended, and its output has been sent
}

// A State is a stage in a part's life.
type State string

// The states. A part ends in one of the last three.
const (
	NotStarted State = "not started"
	Unknown    State = "unknown"
	Queued     State = "queued"
	Running    State = "running"
	Succeeded  State = "succeeded"
	Failed     State = "failed"
	Cancelled  State = "cancelled" // by farspan; a part that anyone else cancels has failed
)

func (s State) ended() bool { return s == Succeeded || s == Failed || s == Cancelled }

// A Status is what is known of a part.
type Status struct {
	State      State  `json:"state"`
	Detail     string `json:"detail,omitempty"` // why it is queued, where it runs, or what ended it from outside
	SlurmJob   string `json:"slurm_job,omitempty"`
	ExitStatus *int   `json:"exit_status,omitempty"` // of its script
}
