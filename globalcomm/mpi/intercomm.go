package mpi

import (
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// bridge returns an intercommunicator as an offshoot of parent, or nil if one of its groups is empty.
func bridge(parent *core.Comm, local, remote []int, key ...int) *comm {
	if len(local) == 0 || len(remote) == 0 {
		return nil
	}
	s := shape{members: slices.Concat(local, remote), local: side{0, len(local)}, remote: side{len(local), len(remote)}}
	if remote[0] < local[0] {
		s = shape{members: slices.Concat(remote, local), local: side{len(remote), len(local)}, remote: side{0, len(remote)}}
	}
	return &comm{shape: s, core: parent.Offshoot(s.members, append([]int{forIntercomm}, key...)...)}
}

// intercommCreate gets every call, since only the leaders know where the other group is.
func (l *Layer) intercommCreate(handle native.Comm, leader int, peer native.Comm, remoteLeader, tag int, result comms) {
	if handle == mpi.CommNull {
		reject(mpi.ErrComm, "the local communicator is null")
	}
	var local []int
	if l.lookup(handle) != nil {
		local = l.intra(handle).members
	} else {
		group := handle.Group()
		local = l.members(group)
		group.Free()
	}
	if leader < 0 || leader >= len(local) {
		reject(mpi.ErrRank, "the leader %d is not among the communicator's ranks, 0 to %d", leader, len(local)-1)
	}

	// A roll is the tag, the size of a group, and its members.
	longest := 2 + l.rank.World().Size()
	ours, theirs := native.NewInts(slices.Concat([]int{tag, len(local)}, local)), native.NewInts(make([]int, longest))
	defer ours.Free()
	defer theirs.Free()
	if local[leader] == l.rank.World().Rank() {
		l.perform(mpi.StatusIgnore, func(t *task) {
			t.sendrecv(address(ours), 2+len(local), mpi.Int, dest(remoteLeader), tag, address(theirs), longest, mpi.Int, source(remoteLeader), tag, peer)
		})
	}
	l.perform(mpi.StatusIgnore, func(t *task) {
		if l.lookup(handle) != nil {
			t.bcast(address(theirs), longest, mpi.Int, leader, handle)
			return
		}
		t.launch = func() operation {
			return t.native(handle.Ibcast(native.Data{At: address(theirs), Count: longest, Type: mpi.Int}, leader))
		}
	})
	remote := theirs.At(2).Read(theirs.At(1).Get())
	if len(intersection(local, remote)) > 0 {
		reject(mpi.ErrComm, "the two groups overlap")
	}
	c := bridge(l.rank.World(), local, remote, theirs.Get())
	c.core = l.fresh(c.core)
	result.Set(l.adopt(c, l.byGroup(l.maker, c.privateTag())))
	result.Get().InheritErrhandler(handle)
}

func (l *Layer) intercommMerge(handle native.Comm, high int, result comms) {
	if high != 0 {
		high = 1
	}
	result.Set(l.adopt(l.split(l.inter(handle), 0, high), l.bySplit(handle)))
}
