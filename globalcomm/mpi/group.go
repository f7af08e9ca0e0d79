package mpi

import (
	"errors"
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
)

// A group is its members' global ranks, which never change. If they are all at this site its handle is a native group.

func (l *Layer) newGroup(members []int) native.Group {
	if ranks := l.nativeRanks(members); len(ranks) == len(members) {
		return l.siteGroup.Include(ranks)
	}
	token := l.selfGroup.Include([]int{0})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.groups[token] = members
	mpi.Groups.Set(int(token), mpi.Token)
	return token
}

// nativeRanks returns the native world's rank for each of the members at this site.
func (l *Layer) nativeRanks(members []int) (ranks []int) {
	for _, global := range members {
		if l.home.holds(global) {
			ranks = append(ranks, global-l.home.first)
		}
	}
	return ranks
}

func (l *Layer) members(group native.Group) []int {
	if group == mpi.GroupNull {
		reject(mpi.ErrGroup, "the group is null")
	}
	l.mu.RLock()
	members, isToken := l.groups[group]
	l.mu.RUnlock()
	if isToken {
		return members
	}
	members = group.RanksIn(l.siteGroup)
	for i, rank := range members {
		if rank == mpi.Undefined {
			raise(errors.New("it is not supported for processes that were spawned or connected"))
		}
		members[i] += l.home.first
	}
	return members
}

func (l *Layer) groupFree(handle groups) {
	token := handle.Get()
	l.mu.Lock()
	delete(l.groups, token)
	mpi.Groups.Set(int(token), 0)
	l.mu.Unlock()
	token.Free()
	handle.Set(mpi.GroupNull)
}

func (l *Layer) groupSize(group native.Group, size ints) { size.Set(len(l.members(group))) }

func (l *Layer) groupRank(group native.Group, rank ints) {
	if rank.Set(slices.Index(l.members(group), l.rank.World().Rank())); rank.Get() < 0 {
		rank.Set(mpi.Undefined)
	}
}

func (l *Layer) groupTranslate(from native.Group, n int, ranks ints, to native.Group, result ints) {
	members, rankOf := l.members(from), ranksOf(l.members(to))
	for i, rank := range ranks.Read(count(n)) {
		if rank != mpi.ProcNull {
			var found bool
			if rank, found = rankOf[member(members, rank)]; !found {
				rank = mpi.Undefined
			}
		}
		result.At(i).Set(rank)
	}
}

func (l *Layer) groupCompare(a, b native.Group, result ints) {
	result.Set(compare(l.members(a), l.members(b)))
}

func (l *Layer) groupUnion(a, b native.Group, result groups) {
	first := l.members(a)
	result.Set(l.newGroup(slices.Concat(first, difference(l.members(b), first))))
}

func (l *Layer) groupIntersection(a, b native.Group, result groups) {
	result.Set(l.newGroup(intersection(l.members(a), l.members(b))))
}

func (l *Layer) groupDifference(a, b native.Group, result groups) {
	result.Set(l.newGroup(difference(l.members(a), l.members(b))))
}

func (l *Layer) groupIncl(group native.Group, n int, ranks ints, result groups) {
	result.Set(l.newGroup(pick(l.members(group), ranks.Read(count(n)))))
}

func (l *Layer) groupExcl(group native.Group, n int, ranks ints, result groups) {
	members := l.members(group)
	result.Set(l.newGroup(difference(members, pick(members, ranks.Read(count(n))))))
}

func (l *Layer) groupRangeIncl(group native.Group, n int, ranges ints, result groups) {
	result.Set(l.newGroup(pickRanges(l.members(group), ranges.Read(3*count(n)))))
}

func (l *Layer) groupRangeExcl(group native.Group, n int, ranges ints, result groups) {
	members := l.members(group)
	result.Set(l.newGroup(difference(members, pickRanges(members, ranges.Read(3*count(n))))))
}

func member(members []int, rank int) int {
	if rank < 0 || rank >= len(members) {
		reject(mpi.ErrRank, "%d is not among the group's ranks, 0 to %d", rank, len(members)-1)
	}
	return members[rank]
}

func pick(members, ranks []int) []int {
	picked := make([]int, len(ranks))
	for i, rank := range ranks {
		picked[i] = member(members, rank)
	}
	if len(ranksOf(picked)) < len(picked) {
		reject(mpi.ErrRank, "a rank is given twice")
	}
	return picked
}

// pickRanges takes triples of first rank, last rank and stride.
func pickRanges(members, triples []int) []int {
	var ranks []int
	for triple := range slices.Chunk(triples, 3) {
		first, last, stride := triple[0], triple[1], triple[2]
		if stride == 0 || (last-first)*stride < 0 {
			reject(mpi.ErrArg, "a stride of %d does not lead from %d to %d", stride, first, last)
		}
		for rank := first; (last-rank)*stride >= 0 && len(ranks) <= len(members); rank += stride {
			ranks = append(ranks, rank)
		}
	}
	return pick(members, ranks)
}

func ranksOf(members []int) map[int]int {
	ranks := make(map[int]int, len(members))
	for rank, global := range members {
		ranks[global] = rank
	}
	return ranks
}

func intersection(a, b []int) []int { return filter(a, b, true) }
func difference(a, b []int) []int   { return filter(a, b, false) }

func filter(members, other []int, wantedInOther bool) []int {
	ranks := ranksOf(other)
	return slices.DeleteFunc(slices.Clone(members), func(global int) bool {
		_, inOther := ranks[global]
		return inOther != wantedInOther
	})
}

func compare(a, b []int) int {
	switch {
	case slices.Equal(a, b):
		return mpi.Ident
	case len(a) == len(b) && len(difference(a, b)) == 0:
		return mpi.Similar
	}
	return mpi.Unequal
}
