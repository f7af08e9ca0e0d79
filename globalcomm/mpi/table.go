package mpi

import "slices"

// Conditions in C, on a function's arguments a0, a1 and so on, under which the layer calls this package.
const (
	always       = "fs_joined"
	severalSites = "fs_spans(MPI_COMM_WORLD)"
	oneToken     = "fs_tokens(1, a0)"
	someToken    = "fs_tokens(a0, a1)"
	orBusy       = " || fs_busy()"
)

// Functions returns the table. A function's index in it is its number.
func Functions() []Function { return table }

var table = slices.Concat(
	transfer("Send", bind6((*task).send)),
	transfer("Rsend", bind6((*task).send)),
	transfer("Ssend", bind6((*task).ssend)),
	transfer("Bsend", bind6((*task).bsend)),
	transfer("Recv", bind6((*task).recv)),
	transfer("Sendrecv", bind11((*task).sendrecv)),
	transfer("Sendrecv_replace", bind8((*task).sendrecvReplace)),
	claimedReceive("Mrecv", bind4((*task).mrecv)),

	collective("Barrier", bind1((*task).barrier)),
	collective("Bcast", bind5((*task).bcast)),
	collective("Gather", bind8((*task).gather)),
	collective("Gatherv", bind9((*task).gatherv)),
	collective("Scatter", bind8((*task).scatter)),
	collective("Scatterv", bind9((*task).scatterv)),
	collective("Allgather", bind7((*task).allgather)),
	collective("Allgatherv", bind8((*task).allgatherv)),
	collective("Alltoall", bind7((*task).alltoall)),
	collective("Alltoallv", bind9((*task).alltoallv)),
	collective("Alltoallw", bind9((*task).alltoallw)),
	collective("Reduce", bind7((*task).reduce)),
	collective("Allreduce", bind6((*task).allreduce)),
	collective("Reduce_scatter", bind6((*task).reduceScatter)),
	collective("Reduce_scatter_block", bind6((*task).reduceScatterBlock)),
	collective("Scan", bind6((*task).scan)),
	collective("Exscan", bind6((*task).exscan)),

	[]Function{
		plain("Probe", bind4((*Layer).probe)).waiting(),
		plain("Iprobe", bind5((*Layer).iprobe)).waiting(),
		plain("Mprobe", bind5((*Layer).mprobe)).waiting(),
		plain("Improbe", bind6((*Layer).improbe)).waiting(),

		plain("Wait", bind2((*Layer).wait)).when(oneToken + orBusy),
		plain("Test", bind3((*Layer).test)).when(oneToken + orBusy),
		plain("Waitany", bind4((*Layer).waitAny)).when(someToken + orBusy),
		plain("Testany", bind5((*Layer).testAny)).when(someToken + orBusy),
		plain("Waitall", bind3((*Layer).waitAll)).when(someToken + orBusy),
		plain("Testall", bind4((*Layer).testAll)).when(someToken + orBusy),
		plain("Waitsome", bind5((*Layer).waitSome)).when(someToken + orBusy),
		plain("Testsome", bind5((*Layer).testSome)).when(someToken + orBusy),
		plain("Request_get_status", bind3((*Layer).requestStatus)).when("fs_tokens(1, &a0)" + orBusy),
		plain("Start", bind1((*Layer).start)).when(oneToken),
		plain("Startall", bind2((*Layer).startAll)).when(someToken),
		plain("Cancel", bind1((*Layer).cancel)).when(oneToken),
		plain("Request_free", bind1((*Layer).freeRequest)).when(oneToken),

		plain("Comm_rank", bind2((*Layer).commRank)),
		plain("Comm_size", bind2((*Layer).commSize)),
		plain("Comm_remote_size", bind2((*Layer).commRemoteSize)),
		plain("Comm_test_inter", bind2((*Layer).commTestInter)),
		plain("Comm_group", bind2((*Layer).commGroup)),
		plain("Comm_remote_group", bind2((*Layer).commRemoteGroup)),
		plain("Comm_compare", bind3((*Layer).commCompare)),
		plain("Comm_dup", bind2((*Layer).commDup)),
		plain("Comm_dup_with_info", bind3((*Layer).commDupWithInfo)),
		plain("Comm_idup", bind3((*Layer).commIdup)),
		plain("Comm_idup_with_info", bind4((*Layer).commIdupWithInfo)),
		plain("Comm_split", bind4((*Layer).commSplit)),
		plain("Comm_split_type", bind5((*Layer).commSplitType)).when(always),
		plain("Comm_create", bind3((*Layer).commCreate)),
		plain("Comm_create_group", bind4((*Layer).commCreateGroup)),
		plain("Comm_free", bind1((*Layer).commFree)).when("a0 && fs_spans(*a0)"),
		plain("Comm_disconnect", bind1((*Layer).commFree)).when("a0 && fs_spans(*a0)"),
		plain("Intercomm_create", bind6((*Layer).intercommCreate)).when(severalSites),
		plain("Intercomm_merge", bind3((*Layer).intercommMerge)),

		plain("Group_size", bind2((*Layer).groupSize)),
		plain("Group_rank", bind2((*Layer).groupRank)),
		plain("Group_translate_ranks", bind5((*Layer).groupTranslate)),
		plain("Group_compare", bind3((*Layer).groupCompare)),
		plain("Group_union", bind3((*Layer).groupUnion)),
		plain("Group_intersection", bind3((*Layer).groupIntersection)),
		plain("Group_difference", bind3((*Layer).groupDifference)),
		plain("Group_incl", bind4((*Layer).groupIncl)),
		plain("Group_excl", bind4((*Layer).groupExcl)),
		plain("Group_range_incl", bind4((*Layer).groupRangeIncl)),
		plain("Group_range_excl", bind4((*Layer).groupRangeExcl)),
		plain("Group_free", bind1((*Layer).groupFree)).when("a0 && fs_group_spans(*a0)"),

		plain("Topo_test", bind2((*Layer).topoTest)),
		plain("Dims_create", bind3((*Layer).dimsCreate)).when(always),
		plain("Cart_create", bind6((*Layer).cartCreate)),
		plain("Cart_map", bind5((*Layer).cartMap)),
		plain("Cart_sub", bind3((*Layer).cartSub)),
		plain("Cartdim_get", bind2((*Layer).cartdimGet)),
		plain("Cart_get", bind5((*Layer).cartGet)),
		plain("Cart_rank", bind3((*Layer).cartRank)),
		plain("Cart_coords", bind4((*Layer).cartCoords)),
		plain("Cart_shift", bind5((*Layer).cartShift)),
		plain("Graph_create", bind6((*Layer).graphCreate)),
		plain("Graph_map", bind5((*Layer).graphMap)),
		plain("Graphdims_get", bind3((*Layer).graphdimsGet)),
		plain("Graph_get", bind5((*Layer).graphGet)),
		plain("Graph_neighbors_count", bind3((*Layer).graphNeighborsCount)),
		plain("Graph_neighbors", bind4((*Layer).graphNeighbors)),

		plain("Type_free", bind1((*Layer).typeFree)).when("a0 && " + always),
		plain("Op_free", bind1((*Layer).opFree)).when("a0 && " + always),
		plain("Get_processor_name", bind2((*Layer).processorName)).when(always),
		plain("Abort", bind2((*Layer).abort)).when(always),
	},
)

// Local names the functions that take a communicator or a group, and that are right
// when the native MPI applies them to this site's part of it.
func Local() []string {
	return []string{
		"MPI_Attr_delete", "MPI_Attr_get", "MPI_Attr_put", "MPI_Comm_delete_attr", "MPI_Comm_get_attr", "MPI_Comm_set_attr",
		"MPI_Comm_call_errhandler", "MPI_Comm_get_errhandler", "MPI_Comm_set_errhandler", "MPI_Errhandler_get", "MPI_Errhandler_set",
		"MPI_Comm_get_info", "MPI_Comm_set_info", "MPI_Comm_get_name", "MPI_Comm_set_name",
		"MPI_Comm_c2f", "MPI_Group_c2f",
		"MPI_Pack", "MPI_Pack_c", "MPI_Pack_size", "MPI_Pack_size_c", "MPI_Unpack", "MPI_Unpack_c",
	}
}
