package message

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// TestQueueAgreesWithAList fills and drains a queue at random, well past the scan limit.
func TestQueueAgreesWithAList(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	key := func(wildcards bool) Key {
		k := Key{Context: r.Uint64N(2), Source: r.Int32N(5), Tag: r.Int32N(5)}
		if wildcards && r.IntN(2) == 0 {
			return k.view(r.IntN(views))
		}
		return k
	}
	for _, holdsReceives := range []bool{false, true} {
		var q Queue[int]
		var list []*Entry[int]
		for i := range 50_000 {
			if filling := i/500%2 == 0; r.IntN(10) < 2 || filling && r.IntN(2) == 0 {
				e := new(Entry[int])
				q.Push(e, key(holdsReceives), i)
				list = append(list, e)
				continue
			}
			k := key(!holdsReceives)
			find, matches := q.MessageFor, func(e *Entry[int]) bool { return k.Accepts(e.key) }
			if holdsReceives {
				find, matches = q.ReceiveFor, func(e *Entry[int]) bool { return e.key.Accepts(k) }
			}
			got, want := find(k), slices.IndexFunc(list, matches)
			if slices.Index(list, got) != want || got != nil && want < 0 {
				t.Fatalf("step %d: got %+v for %+v, want entry %d", i, got, k, want)
			}
			if len(list) > 0 && r.IntN(5) == 0 {
				want = r.IntN(len(list)) // as a cancellation does
			}
			if want >= 0 {
				if !q.Remove(list[want]) || q.Remove(list[want]) {
					t.Fatalf("step %d: an entry was not removed exactly once", i)
				}
				list = slices.Delete(list, want, want+1)
			}
		}
	}
}
