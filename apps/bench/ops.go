package bench

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	warmUps = 2
	// overlapWork is the work behind which overlap-1MiB hides its message.
	overlapWork = 100 * time.Millisecond
	// minLead is the least notice that ranks get of their common start.
	minLead = 150 * time.Millisecond
	// An operation on more than maxUsualWords is too slow for most links, and runs only if it is named in full.
	maxUsualWords = 1 << 17
	// maxOpMemory bounds the buffers of all ranks together. Allgather's grow with the square of the ranks.
	maxOpMemory = 4 << 30
)

// A trial is one rank's part in one repetition of an operation.
type trial struct {
	world   *globalcomm.Comm
	words   int // the size in the operation's name
	in, out []uint64
	salt    int // differs at each repetition, so that no message repeats
}

// stream names the noise that a rank contributes.
func (t *trial) stream(rank int) int { return t.salt*t.world.Size() + rank }

type operation struct {
	name  string
	words int
	// buffers gives a rank's needs, in multiples of words.
	buffers func(rank, size int) (in, out int)
	run     func(context.Context, *trial) error
	verify  func(*trial) error
}

func operations() []operation {
	ends := func(rank, size int) (in, out int) {
		if rank == 0 || rank == size-1 {
			return 1, 1
		}
		return 0, 0
	}
	each := func(int, int) (in, out int) { return 1, 1 }
	inOnly := func(int, int) (in, out int) { return 1, 0 }
	return []operation{
		{"send-8B", 1, ends, send, verifySend},
		{"send-256KiB", 1 << 15, ends, send, verifySend},
		{"overlap-1MiB", 1 << 17, ends, overlap, verifySend},
		{"barrier", 0, each,
			func(ctx context.Context, t *trial) error { return t.world.Barrier(ctx) },
			func(*trial) error { return nil }},
		{"allreduce-8B", 1, each, allreduce, verifyAllreduce},
		{"allreduce-1MiB", 1 << 17, each, allreduce, verifyAllreduce},
		{"bcast-1MiB", 1 << 17, inOnly, bcast, verifyBcast},
		{"bcast-8MiB", 1 << 20, inOnly, bcast, verifyBcast},
		{"allgather-32KiB", 1 << 12, func(_, size int) (in, out int) { return 1, size },
			func(ctx context.Context, t *trial) error { return globalcomm.Allgather(ctx, t.world, t.in, t.out) },
			func(t *trial) error {
				return check(t.out, func(i int) uint64 { return noise(t.stream(i/t.words), i%t.words) })
			}},
		{"alltoall-1KiB", 1 << 7, func(_, size int) (in, out int) { return size, size },
			func(ctx context.Context, t *trial) error { return globalcomm.Alltoall(ctx, t.world, t.in, t.out) },
			func(t *trial) error {
				return check(t.out, func(i int) uint64 { return noise(t.stream(i/t.words), t.world.Rank()*t.words+i%t.words) })
			}},
	}
}

// post starts a message from the first rank to the last.
func post(t *trial) []*globalcomm.Request {
	var requests []*globalcomm.Request
	last := t.world.Size() - 1
	if t.world.Rank() == 0 {
		requests = append(requests, globalcomm.Isend(t.world, t.in, last, 0))
	}
	if t.world.Rank() == last {
		requests = append(requests, globalcomm.Irecv(t.world, t.out, 0, 0))
	}
	return requests
}

func send(ctx context.Context, t *trial) error { return globalcomm.WaitAll(ctx, post(t)...) }

func overlap(ctx context.Context, t *trial) error {
	requests := post(t)
	time.Sleep(overlapWork)
	return globalcomm.WaitAll(ctx, requests...)
}

func verifySend(t *trial) error {
	if t.world.Rank() != t.world.Size()-1 {
		return nil
	}
	return checkStream(t.out, t.stream(0))
}

func bcast(ctx context.Context, t *trial) error { return globalcomm.Bcast(ctx, t.world, t.in, 0) }

func verifyBcast(t *trial) error { return checkStream(t.in, t.stream(0)) }

func allreduce(ctx context.Context, t *trial) error {
	return globalcomm.Allreduce(ctx, t.world, t.in, t.out, globalcomm.Sum[uint64]())
}

func verifyAllreduce(t *trial) error {
	// Each rank checks another stretch, which keeps the work linear in the ranks.
	from := t.world.Rank() * t.words / t.world.Size()
	to := max((t.world.Rank()+1)*t.words/t.world.Size(), from+1)
	return check(t.out[from:to], func(i int) (sum uint64) {
		for rank := range t.world.Size() {
			sum += noise(t.stream(rank), from+i)
		}
		return sum
	})
}

// OpsResult is the outcome of [Ops].
type OpsResult struct {
	Names        []string           `json:"-"` // the keys of Milliseconds, in the order run
	Milliseconds map[string]float64 `json:"ms"`
	Skipped      []string           `json:"skipped,omitempty"` // for needing over 4 GiB of buffers
}

// Ops times the operations whose names contain only. An operation's time runs from
// a common start until the last rank is done, and is the median of reps repetitions.
func Ops(ctx context.Context, world *globalcomm.Comm, only string, reps int) (*OpsResult, error) {
	chosen := slices.DeleteFunc(operations(), func(op operation) bool {
		return !strings.Contains(op.name, only) || op.words > maxUsualWords && op.name != only
	})
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no operation has %q in its name", only)
	}
	if reps < 1 {
		return nil, fmt.Errorf("%d repetitions are too few", reps)
	}
	clock, err := synchronise(ctx, world)
	if err != nil {
		return nil, err
	}
	result := &OpsResult{Milliseconds: map[string]float64{}}
	for n, op := range chosen {
		if in, out := op.buffers(1, world.Size()); 8*(in+out)*op.words*world.Size() > maxOpMemory {
			result.Skipped = append(result.Skipped, op.name)
			continue
		}
		took, err := op.median(ctx, world, clock, reps, n*(warmUps+reps))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", op.name, err)
		}
		result.Names = append(result.Names, op.name)
		result.Milliseconds[op.name] = milliseconds(took)
	}
	if world.Rank() != 0 {
		return nil, nil
	}
	return result, nil
}

func (op operation) median(ctx context.Context, world *globalcomm.Comm, clock clock, reps, firstSalt int) (time.Duration, error) {
	in, out := op.buffers(world.Rank(), world.Size())
	t := &trial{world: world, words: op.words, in: make([]uint64, in*op.words), out: make([]uint64, out*op.words)}
	times := make([]time.Duration, warmUps+reps)
	for i := range times {
		t.salt = firstSalt + i
		fill(t.in, t.stream(world.Rank()))
		start, err := latest(ctx, world, clock.now()+max(minLead, 2*clock.roundTrip))
		if err != nil {
			return 0, err
		}
		if err := clock.await(ctx, start); err != nil {
			return 0, err
		}
		if err := op.run(ctx, t); err != nil {
			return 0, err
		}
		if times[i], err = latest(ctx, world, clock.now()-start); err != nil {
			return 0, err
		}
		if err := op.verify(t); err != nil {
			return 0, err
		}
	}
	times = times[warmUps:]
	slices.Sort(times)
	return times[reps/2], nil
}
