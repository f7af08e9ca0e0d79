package preload

import (
	"fmt"
	"regexp"
	"strings"
)

// constructors make communicators. They are the only functions in which the core itself lets the native MPI wait for other ranks.
const constructors = `Comm_(dup|dup_with_info|split|split_type|create|create_group)|Intercomm_(create|merge)|Cart_(create|sub)|(Dist_g|G)raph_create(_adjacent)?`

var constructor = regexp.MustCompile(`^MPI_(` + constructors + `)$`)

// blocking matches the functions in which a rank may wait for others. Those on files are left out: a disk is no rank.
var blocking = regexp.MustCompile(`^MPI_(` + strings.Join([]string{
	`[BRS]?[Ss]end|Recv|Mrecv|Sendrecv(_replace)?|Probe|Mprobe|Wait(any|all|some)?|Buffer_detach`,
	`Barrier|Bcast|(Gather|Scatter|Allgather)v?|Alltoall[vw]?|Allreduce|Reduce(_scatter(_block)?)?|Scan|Exscan|Neighbor_all(gatherv?|toall[vw]?)`,
	constructors,
	`Win_(create|allocate(_shared)?|free|fence|start|complete|wait|(un)?lock(_all)?|flush(_local)?(_all)?)`,
}, "|") + `)(_c)?$`)

// polls gives, for each function that only looks, the parameter that is 0 if it has found nothing.
var polls = map[string]int{
	"MPI_Test": 1, "MPI_Testany": 3, "MPI_Testall": 2, "MPI_Testsome": 2, "MPI_Request_get_status": 1,
	"MPI_Iprobe": 3, "MPI_Improbe": 3, "MPI_Win_test": 1, "MPI_Parrived": 2,
}

// timed returns the statement that makes a call within the site if the job is recorded, or "" if p never waits.
func timed(p prototype, call string) string {
	const form = "  if (fs_shared.recording) {\n    int64_t began = fs_now();\n    return %s;\n  }\n"
	if found, ok := polls[p.name]; ok {
		return fmt.Sprintf(form, fmt.Sprintf("fs_polled(began, %s, a%d)", call, found))
	}
	if blocking.MatchString(p.name) {
		return fmt.Sprintf(form, fmt.Sprintf("fs_waited(began, %s)", call))
	}
	return ""
}
