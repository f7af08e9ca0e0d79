package matmul

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/pbnjay/memory"

	"github.com/farspan-hpc/farspan/apps/internal/machine"
	"github.com/farspan-hpc/farspan/apps/matmul/gemm"
	"github.com/farspan-hpc/farspan/globalcomm"
)

// A store is a crew's matrices. However many ranks it has, it holds a block of B once.
type store[T gemm.Float] struct {
	rows int
	// a and c begin with the crew's rows. With the files they are whole, and so is b.
	a, b, c gemm.Matrix[T]
	// blocks are by turn. Those that the crew does not own share two buffers.
	blocks []gemm.Matrix[T]
	owned  []bool
}

// setUp plans the job, forms its communicators and makes room for the matrices.
func (r *rank[T]) setUp(ctx context.Context, j job, req Request) (err error) {
	if r.crew, err = joinCrew(ctx, r.world); err != nil {
		return err
	}
	leads := 0
	if r.crew.Rank() == 0 {
		leads = 1
	}
	processes, err := bySite(ctx, r.world, leads, globalcomm.Sum[int]())
	if err != nil {
		return err
	}
	if r.plan, err = newPlan(j, machine.Of(r.world), processes); err != nil {
		return err
	}
	leader := r.world.Rank() - r.crew.Rank()
	first, end := int(r.rows[leader].Start), int(r.rows[leader+r.crew.Size()-1].End)
	color := globalcomm.Undefined
	if leads == 1 && (end > first || leader == root && !j.Generated) {
		color = 0
	}
	if r.leaders, err = r.world.Split(ctx, color, 0); err != nil {
		return err
	}
	if r.leaders != nil {
		if r.store, err = r.newStore(req, end-first); err != nil {
			return err
		}
	}
	if r.store, err = showInProcess(ctx, r.crew, r.store); err != nil || r.store == nil {
		return err
	}
	own := r.rows[r.world.Rank()]
	r.a = r.store.a.Block(int(own.Start)-first, 0, int(own.Len()), j.K)
	r.c = r.store.c.Block(int(own.Start)-first, 0, int(own.Len()), j.N)
	return nil
}

// sender returns the rank among the leaders that broadcasts for a holder.
func (r *rank[T]) sender(holder int) int { return r.leaders.Sites()[holder].Ranks[0] }

func (r *rank[T]) newStore(req Request, rows int) (s *store[T], err error) {
	s = &store[T]{rows: rows}
	var ownedRows int
	var bufferRows [2]int
	for i, t := range r.turns {
		if s.owned = append(s.owned, r.sender(t.owner) == r.leaders.Rank()); s.owned[i] {
			ownedRows += t.rows
		} else {
			bufferRows[i%2] = max(bufferRows[i%2], t.rows)
		}
	}
	hasFiles := !r.Generated && r.world.Rank() == root
	if hasFiles {
		rows = r.M
	}
	needed := float64(rows)*float64(r.K)*float64(r.elementBytes()) + float64(rows+ownedRows+bufferRows[0]+bufferRows[1])*r.rowBytes()
	if total := float64(memory.TotalMemory()); needed+witnessBytes(r.job) > total {
		return nil, fmt.Errorf("the matrices need %.3g GB here, but this machine has %.3g GB", (needed+witnessBytes(r.job))/1e9, total/1e9)
	}
	if !hasFiles {
		s.a, s.b = gemm.New[T](rows, r.K), gemm.New[T](ownedRows, r.N)
	} else if s.a, s.b, err = load[T](req, r.job); err != nil {
		return nil, err
	}
	s.c = gemm.New[T](rows, r.N)
	buffers := [2][]T{make([]T, bufferRows[0]*r.N), make([]T, bufferRows[1]*r.N)}
	clear(buffers[0]) // the system maps fresh memory when it is first written, which is not to be timed
	clear(buffers[1])
	unused := s.b.Data
	for i, t := range r.turns {
		data := buffers[i%2]
		if s.owned[i] {
			data, unused = unused, unused[t.rows*r.N:]
		}
		s.blocks = append(s.blocks, gemm.Dense(t.rows, r.N, data))
	}
	return s, nil
}

// fill gives the stores their rows of A and their own blocks of B. If they are generated, each seed gives others.
func (r *rank[T]) fill(ctx context.Context, seed uint64) error {
	if r.Generated {
		r.generateOwn(seed)
	} else if err := r.distribute(ctx); err != nil {
		return err
	}
	return r.crew.Barrier(ctx)
}

func (r *rank[T]) generateOwn(seed uint64) {
	for i := range r.c.Rows {
		generate(r.a.Row(i), seed, streamA, int(r.rows[r.world.Rank()].Start)+i)
	}
	for t, turn := range r.turns {
		if r.store != nil && r.store.owned[t] {
			for i := r.crew.Rank(); i < turn.rows; i += r.crew.Size() {
				generate(r.store.blocks[t].Row(i), seed, streamB, turn.first+i)
			}
		}
	}
}

// distribute sends out A from the rank that has the files.
func (r *rank[T]) distribute(ctx context.Context) error {
	return r.moveRows(ctx, r.K, func(counts []int) error {
		own, others := r.split(r.store.a)
		return globalcomm.Scatterv(ctx, r.leaders, others, own, counts, root)
	})
}

// collect brings C to the rank that has the files.
func (r *rank[T]) collect(ctx context.Context) error {
	return r.moveRows(ctx, r.N, func(counts []int) error {
		own, others := r.split(r.store.c)
		return globalcomm.Gatherv(ctx, r.leaders, own, others, counts, root)
	})
}

// moveRows has each leader call move. The root's counts are the elements in the other crews' rows.
func (r *rank[T]) moveRows(ctx context.Context, cols int, move func(counts []int) error) error {
	if r.leaders == nil {
		return nil
	}
	counts := make([]int, r.leaders.Size())
	if err := globalcomm.Gather(ctx, r.leaders, []int{r.store.rows * cols}, counts, root); err != nil {
		return err
	}
	counts[root] = 0
	return move(counts)
}

// split returns the elements of m that travel. The root's own rows are the first, and stay where they are.
func (r *rank[T]) split(m gemm.Matrix[T]) (own, others []T) {
	if r.world.Rank() == root {
		return nil, m.Data[r.store.rows*m.Cols:]
	}
	return m.Data, nil
}

// A stream is a family of generated rows.
type stream uint64

const (
	streamA stream = iota
	streamB
	streamTrial
)

// generate fills a row with numbers from −1 to 1, which depend only on the seed and their place.
// Every bit of their mantissas is random, so they hardly compress.
func generate[T gemm.Float](row []T, seed uint64, s stream, index int) {
	random := rand.NewPCG(seed<<8|uint64(s), uint64(index)*0x9e3779b97f4a7c15)
	for j := range row {
		row[j] = T(float64(int64(random.Uint64())) * 0x1p-63)
	}
}
