package core

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
)

// Undefined is the color of a rank that joins no new communicator.
const Undefined = -1

const contextSize = 8

// derive runs the schedule that agrees on a new communicator.
func (c *Comm) derive(ctx context.Context, call string, build func(s *schedule)) error {
	if err := c.Interrupted(ctx); err != nil {
		return err
	}
	s := c.newSchedule(call, contextSize)
	build(s)
	_, err := s.launch().Complete(ctx)
	return err
}

func (c *Comm) over(g *group, context uint64) *Comm {
	return &Comm{rank: c.rank, group: g, me: g.rankOf(c.rank.global), context: context}
}

// proposal returns a new context at the rank issuer, and space for it at the others.
func (c *Comm) proposal(issuer int) []byte {
	var context uint64
	if c.me == issuer {
		context = c.rank.newContext()
	}
	return binary.LittleEndian.AppendUint64(nil, context)
}

// Dup returns a communicator with the same ranks and a new context, which rank 0 issues.
func (c *Comm) Dup(ctx context.Context) (*Comm, error) {
	if err := c.Interrupted(ctx); err != nil {
		return nil, err
	}
	q, twin := c.Idup()
	if _, err := q.Complete(ctx); err != nil {
		return nil, err
	}
	return twin(), nil
}

// Idup starts a Dup. Once the request has finished, twin gives the result.
func (c *Comm) Idup() (q *Request, twin func() *Comm) {
	context := c.proposal(0)
	s := c.newSchedule("dup", contextSize)
	s.bcast(Buffer{context, contextSize}, 0)
	return s.launch(), func() *Comm { return c.over(c.group, binary.LittleEndian.Uint64(context)) }
}

// Offshoot returns a communicator without asking any rank. Its members are some global
// ranks, the owner among them, or c's if nil. Each must give the same members and the same
// key, which must differ from that of any other offshoot of c that they have in use.
func (c *Comm) Offshoot(members []int, key ...int) *Comm {
	facts := binary.LittleEndian.AppendUint64(nil, c.context)
	for _, fact := range slices.Concat([]int{len(key)}, key, members) {
		facts = binary.LittleEndian.AppendUint64(facts, uint64(fact))
	}
	g := c.group
	if members != nil {
		g = c.rank.world.group.subgroup(members)
	}
	// The top bit keeps it apart from the contexts that ranks issue.
	digest := sha256.Sum256(facts)
	return c.over(g, binary.LittleEndian.Uint64(digest[:])&^1|1<<63)
}

// SplitBySite returns a communicator of c's ranks at this site. Nothing crosses the wide area.
func (c *Comm) SplitBySite(ctx context.Context) (*Comm, error) {
	home := c.group.siteOf(c.me)
	context := c.proposal(home.head())
	err := c.derive(ctx, "split by site", func(s *schedule) {
		s.relaysFar = false
		s.spread(treeOf(home, home.head(), c.me), given(context))
	})
	if err != nil {
		return nil, err
	}
	return c.over(c.group.bySite[home.site](), binary.LittleEndian.Uint64(context)), nil
}

// A splitEntry is a rank's part in a split: the context that it proposes, its color and its key.
type splitEntry []byte

const splitEntrySize = contextSize + 16

func (e splitEntry) color() int { return int(binary.LittleEndian.Uint64(e[contextSize:])) }
func (e splitEntry) key() int   { return int(binary.LittleEndian.Uint64(e[contextSize+8:])) }

// Split returns the communicator of the ranks that give the same color, or nil for Undefined.
//
// Where a site is one process, only its head learns all the colors and keys. It builds
// each group once and leaves it in the process for the others, so the work is linear
// in the ranks. The new communicators are disjoint, and share the context that rank 0 issues.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	if color < Undefined {
		return nil, fmt.Errorf("split: %w", Invalid("color %d is negative and not Undefined", color))
	}
	home, splits := c.group.siteOf(c.me), &c.rank.process.splits
	entry := binary.LittleEndian.AppendUint64(c.proposal(0), uint64(color))
	entry = binary.LittleEndian.AppendUint64(entry, uint64(key))
	context := make([]byte, contextSize)
	err := c.derive(ctx, "split", func(s *schedule) {
		together := home // the ranks that share the groups
		if !c.rank.process.hostsSite() {
			together.ranks = []int{c.me}
		}
		var table []byte
		if c.me == together.head() {
			table = s.space(c.Size() * splitEntrySize)
		}
		gathered := s.gatherAtSiteHeads(layout{each: splitEntrySize}, given(entry), table)
		if !c.rank.process.hostsSite() {
			gathered = s.spread(treeOf(home, home.head(), c.me), gathered)
		}
		var built stepID
		if c.me == together.head() {
			built = s.then(func() {
				copy(context, table)
				splits.put(binary.LittleEndian.Uint64(context), c.group.split(table, together), len(together.ranks))
			}, gathered.ready)
		}
		s.spread(treeOf(together, together.head(), c.me), value{context, built})
	})
	if err != nil {
		return nil, err
	}
	id := binary.LittleEndian.Uint64(context)
	if g := splits.take(id)[color]; g != nil {
		return c.over(g, id), nil
	}
	return nil, nil
}

// split returns, by color, the groups that have ranks in one team.
func (g *group) split(table []byte, home team) map[int]*group {
	entry := func(rank int) splitEntry { return table[rank*splitEntrySize:] }
	members := map[int][]int{}
	for _, rank := range home.ranks {
		members[entry(rank).color()] = nil
	}
	delete(members, Undefined)
	for rank := range g.globals {
		color := entry(rank).color()
		if ranks, wanted := members[color]; wanted {
			members[color] = append(ranks, rank)
		}
	}
	groups := make(map[int]*group, len(members))
	for color, ranks := range members {
		slices.SortFunc(ranks, func(a, b int) int { return cmp.Or(cmp.Compare(entry(a).key(), entry(b).key()), a-b) })
		groups[color] = g.subgroup(ranks)
	}
	return groups
}

// handouts holds the groups of each split, by its context, until every rank has taken its own.
type handouts struct {
	mu      sync.Mutex
	pending map[uint64]*handout
}

type handout struct {
	groups map[int]*group
	takers int
}

func (h *handouts) put(context uint64, groups map[int]*group, takers int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pending == nil {
		h.pending = map[uint64]*handout{}
	}
	h.pending[context] = &handout{groups, takers}
}

func (h *handouts) take(context uint64) map[int]*group {
	h.mu.Lock()
	defer h.mu.Unlock()
	out := h.pending[context]
	if out.takers--; out.takers == 0 {
		delete(h.pending, context)
	}
	return out.groups
}
