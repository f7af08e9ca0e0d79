package mpi

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/farspan-hpc/farspan/globalcomm/internal/core"
	"github.com/farspan-hpc/farspan/globalcomm/internal/meter"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/site"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// A Layer is one MPI process's part in a job.
type Layer struct {
	process *core.Process
	rank    *core.Rank
	site    *site.Transport
	shared  *native.Shared
	outcome func() error // waits for the job to end
	ending  sync.Once
	left    atomic.Bool

	siteName  string
	home      side // this site's global ranks
	siteGroup native.Group
	selfGroup native.Group
	maker     native.Comm // the site's ranks, for making intercommunicators
	self      native.Comm // for tokens and conversions
	selfTags  atomic.Uint32

	types   typeCache
	holds   holds
	orphans orphans
	misses  atomic.Uint32 // tests that have found nothing

	mu       sync.RWMutex
	comms    map[ints]*comm   // by their tables of native ranks
	contexts map[uint64]*comm // for the site's transport
	groups   map[native.Group][]int
	tasks    map[native.Request]*task
	spare    []native.Request // tokens
	claims   map[native.Message]claim
}

// Join enters the job, once the native MPI has started, and waits for the other sites.
func Join(seat string) (*Layer, error) {
	// The gateway cannot be left to notice: one of these worlds might finish the job before the next arrived.
	if size, variable := wire.LaunchSize(); size > 1 && mpi.World.Size() == 1 {
		cause := fmt.Sprintf("the launcher started %d processes (%s), but the program's MPI made each a world of its own: "+
			"use that MPI's mpirun, or give srun its --mpi option", size, variable)
		return nil, cmp.Or(Refuse(seat, cause), core.ErrAborted)
	}
	conn, err := dial(seat)
	if err != nil {
		return nil, err
	}
	l := &Layer{
		shared: native.At[native.Shared](mpi.Shared),
		maker:  mpi.World.Private(), self: mpi.Self.Private(), siteGroup: mpi.World.Group(), selfGroup: mpi.Self.Group(),
		comms: map[ints]*comm{}, contexts: map[uint64]*comm{}, groups: map[native.Group][]int{},
		tasks: map[native.Request]*task{}, claims: map[native.Message]claim{},
	}
	l.site = site.New(l.resolve)
	l.shared.Rings = l.site.Bell().Counter()
	join := wire.Join{First: mpi.World.Rank(), Count: 1, SiteRanks: mpi.World.Size(), Traits: ownTraits().encode()}
	if l.process, err = core.Join(context.Background(), conn, join, l.site.Place); err != nil {
		return nil, err
	}
	l.rank, l.outcome = &l.process.Ranks()[0], sync.OnceValue(l.process.Finish)
	go func() {
		<-l.process.Failed()
		l.exit(1, nil)
	}()

	job, index := l.process.Job()
	world := l.rank.World()
	l.siteName, l.home = job.Sites[index].Name, side{world.Rank() - join.First, join.SiteRanks}
	if err := l.agree(job.Sites, index); err != nil {
		l.exit(1, err)
	}
	l.shared.WorldRanks = int32(world.Size())
	if len(job.Sites) > 1 {
		l.register(newComm(world), mpi.World)
	}
	if job.Record {
		l.shared.Recording = 1
	}
	l.rank.Meter.Start()
	return l, nil
}

func dial(encodedSeat string) (*wire.Conn, error) {
	seat, err := wire.ParseSeat(encodedSeat)
	if err != nil {
		return nil, err
	}
	conn, err := wire.Dial(context.Background(), seat.Ticket)
	if err != nil {
		return nil, fmt.Errorf("reaching the gateway at %s: %w", seat.Ticket.Address, err)
	}
	return conn, nil
}

// Refuse ends the job for a process that has not joined it.
func Refuse(seat, cause string) error {
	conn, err := dial(seat)
	if err != nil {
		return fmt.Errorf("%s; and then, %w", cause, err)
	}
	defer conn.Close()
	wire.SendControl(conn, wire.KindAbort, wire.Abort{Cause: cause})
	_ = conn.Next(new(wire.Frame)) // the gateway hangs up once it has the cause
	return nil
}

// Leave waits until every site has finished. It is called in MPI_Finalize, while the native MPI still works.
func (l *Layer) Leave() {
	l.rank.Meter.Stop()
	// Until a rank gets here, it may yet cancel a message that looks as if it had been left unreceived.
	_, err := l.rank.World().Offshoot(nil).Ibarrier().Wait(context.Background())
	if err = cmp.Or(err, l.rank.Finish()); err != nil {
		l.Fail(fmt.Errorf("MPI_Finalize: %w", err))
	}
	l.reap()
	if l.outcome() != nil {
		l.exit(1, nil)
	}
	l.left.Store(true)
	l.site.Close()
}

// Fail ends the job at every site. It does not return.
func (l *Layer) Fail(cause error) { l.failWith(1, cause) }

func (l *Layer) failWith(status int, cause error) {
	native.Flush()
	l.exit(status, fmt.Errorf("rank %d: %w", l.rank.World().Rank(), cause))
}

// exit ends the process, and the job too if cause is not nil. farspan run prints the cause, once for the site.
func (l *Layer) exit(status int, cause error) {
	l.ending.Do(func() {
		if cause != nil && l.left.Load() {
			fmt.Fprintln(os.Stderr, "farspan:", cause)
		} else if cause != nil {
			_ = l.process.Abort(cause)
		}
		_ = l.outcome()
		os.Exit(status)
	})
}

func (l *Layer) abort(_ native.Comm, code int) {
	l.failWith(cmp.Or(code&0xff, 1), fmt.Errorf("MPI_Abort was called with code %d", code))
}

func (l *Layer) processorName(name address, length ints) {
	node, suffix := native.ProcessorName(), "@"+l.siteName
	full := node[:min(len(node), max(0, mpi.MaxProcessorName-1-len(suffix)))] + suffix
	space := name.Bytes(mpi.MaxProcessorName)
	n := copy(space[:len(space)-1], full)
	space[n] = 0
	length.Set(n)
}

// survive goes on unless err is the job's failure.
func (l *Layer) survive(err error) {
	if err != nil && l.process.Err() != nil {
		l.exit(1, nil)
	}
	raise(err)
}

// await advances the rank until ready comes true. nativeWork says that ready may depend on the native MPI.
func (l *Layer) await(nativeWork bool, ready func() bool, awaits func() meter.Cause) {
	if nativeWork {
		l.site.Bell().Hurry(+1)
		defer l.site.Bell().Hurry(-1)
	}
	l.survive(l.rank.Await(context.Background(), func() bool {
		l.reap()
		return ready()
	}, awaits))
	l.reap()
}

// attempt is await without the waiting.
func (l *Layer) attempt(ready func() bool, awaits func() meter.Cause) bool {
	// A program that polls must not starve the threads that move its bytes, which may share its core.
	const missesPerYield = 16
	l.survive(l.rank.Advance())
	ok := ready()
	if l.reap(); ok {
		l.rank.Meter.Found()
		return true
	}
	l.rank.Meter.Missed(awaits, func() {
		if l.misses.Add(1)%missesPerYield == 0 {
			l.site.Bell().Yield()
		}
	})
	return false
}

// noteQuiet lets the C layer keep wildcard receives within the site until the bell next rings, unless that would pass over a waiting message.
func (l *Layer) noteQuiet() {
	if rings := l.site.Bell().Rings(); !l.rank.HasFarMessages() {
		l.shared.QuietRings.Store(uint32(rings))
	}
}

// selfTag returns a tag that no other thread is using on l.self.
func (l *Layer) selfTag() int { return int(l.selfTags.Add(1) % leastTagUB) }

// leastTagUB is the largest tag that every MPI allows.
const leastTagUB = 32767
