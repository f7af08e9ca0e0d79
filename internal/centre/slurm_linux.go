package centre

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
)

// NodeCPUs is how many tasks Slurm puts on a node, whatever the real machine has.
const NodeCPUs = 4

// slurmConf needs neither systemd nor cgroups, and starts jobs at once.
const slurmConf = `ClusterName=centre
SlurmctldHost=%[1]s
SlurmUser=user
SlurmdUser=user
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
TmpFS=/run
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
MessageTimeout=60
ReturnToService=2
NodeName=%[2]s CPUs=%[3]d
PartitionName=batch Nodes=ALL Default=YES State=UP
`

// StartSlurm starts Slurm's controller on login and a slurmd on each node, of
// which login may be one. It returns once the nodes take jobs, in the partition "batch".
func StartSlurm(login *Machine, nodes ...*Machine) {
	login.t.Helper()
	const munged, slurmctld, slurmd = "/usr/sbin/munged", "/usr/sbin/slurmctld", "/usr/sbin/slurmd"
	Need(login.t, munged, slurmctld, slurmd, "sbatch")
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	login.check(os.Mkdir(login.path("slurm"), 0o700))
	login.write("slurm/slurm.conf", fmt.Sprintf(slurmConf, login.Name, strings.Join(names, ","), NodeCPUs))
	login.write("slurm/cgroup.conf", "CgroupPlugin=cgroup/v1\n") // slurmd loads one, unused, and version 2 would look for systemd
	login.write("munge.key", rand.Text()+rand.Text())

	all := nodes
	if !slices.Contains(nodes, login) {
		all = append([]*Machine{login}, nodes...)
	}
	for _, m := range all {
		m.Run("sh", "-ec", `mkdir /run/munge /run/slurmctld /run/slurmd; mount --bind "$0" /etc/slurm`, login.path("slurm"))
		m.daemon(munged, "--foreground", "--force", "--key-file", login.path("munge.key"), "--seed-file", m.path("munge.seed"))
	}
	for _, m := range all {
		m.await("munge --no-input")
	}
	login.daemon(slurmctld, "-D")
	login.await("test -e /run/slurmctld/clustername") // a client that comes too early sleeps for seconds
	for _, node := range nodes {
		node.daemon(slurmd, "-D")
	}
	login.await(`test "$(sinfo --noheader --format=%T)" = idle`)
}
