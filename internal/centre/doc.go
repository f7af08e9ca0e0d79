// Package centre gives tests the hosts of a computing centre, with a real sshd
// and a real Slurm.
//
// A [Machine] is a host of package netns with its own processes, /proc, /sys, /run,
// /etc/hosts and /etc/passwd. So the daemons use their usual ports and paths,
// see nothing of the real machine's users and keys, and end with the test.
//
// Tests skip without root, or without Debian's openssh-server, slurm-wlm and munge.
package centre
