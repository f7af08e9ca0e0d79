// Package launch starts a site's part of a job and sees it through.
//
// A [Part] is a job opened at one gateway, and a [Program] is what takes its seat
// there: a [Command] or [Ranks] in this process. The gateway is either the site's
// own (see [Serve] and [Open]) or one of an [Emulation].
package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
)

// answerTimeout is how long a gateway may take over what it can answer without its peers.
const answerTimeout = 10 * time.Second

// errNoGateway is matched when no gateway was there to take a job, though one may be in a moment.
var errNoGateway = errors.New("the gateway cannot be reached")

// A Job is what a user asks of every site.
type Job struct {
	Name  string
	Token string        // that the parts must share, if any
	Sites *sites.File   // the job's sites and no others
	Ranks int           // at each site started here; 0 is the site file's figure
	Wait  time.Duration // how long the job may take to form; 0 is for ever

	// Waiting, if set, is told whenever the sites still awaited change. They are none once all have arrived.
	Waiting func(wire.Waiting)

	// Record, if set, has the job recorded at every site. It is given the record if the job
	// succeeds, and its error becomes the part's. In an [Emulation] it is called once.
	Record func(*record.Record) error

	onlyRun bool   // see [wire.Open]
	alone   string // if set, the only one of Sites that takes part; see [Hold]
}

// shape returns the job as gateways speak of it.
func (j Job) shape() wire.Job {
	if j.alone != "" {
		j.Sites, _ = j.Sites.Select([]string{j.alone}) // Open has found it there
	}
	shape := wire.Job{Name: j.Name, Record: j.Record != nil}
	for a, site := range j.Sites.Sites {
		shape.Sites = append(shape.Sites, wire.Site{
			Name: site.Name, Key: sites.Fingerprint(site.Key), Speed: site.Speed, Memory: int64(site.Memory), Watts: site.Watts,
		})
		for b, other := range j.Sites.Sites[:a] {
			if link, ok := j.Sites.Link(other.Name, site.Name); ok {
				shape.Links = append(shape.Links, wire.Link{Between: [2]int{b, a}, Latency: link.Latency, BytesPerSecond: float64(link.Bandwidth)})
			}
		}
	}
	return shape
}

// A Program takes a part's seat and returns once it has left it.
type Program func(ctx context.Context, part *Part) error

// A Part is one site's part of a job, open at the site's gateway. The caller must call Run.
type Part struct {
	Site string
	Seat wire.Seat
	Dial func(ctx context.Context, network, address string) (net.Conn, error) // reaches the seat's gateway

	job      Job
	conn     *wire.Conn
	emulated bool
	release  func() // if set, called when the part is over

	awaiting atomic.Bool // another site has yet to join

	// A user who is told of a wait may interrupt it at once, so that is put off until the program catches signals.
	hearing chan struct{}
	hear    func() // closes it

	over    chan struct{} // closed once the fields below are set
	failure error
	traffic []wire.Traffic
	record  *record.Builder // if the job is to be recorded here, and has formed
}

// open opens the part at the gateway that the launcher's ticket names.
func (p *Part) open(ctx context.Context, gateway wire.Ticket) error {
	site, err := p.job.Sites.Site(p.Site)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	socket, err := p.Dial(ctx, gateway.Network, gateway.Address)
	if err == nil {
		p.conn, err = wire.Greet(ctx, socket, gateway)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errNoGateway, err)
	}
	defer context.AfterFunc(ctx, p.conn.Close)()
	shape := p.job.shape()
	wire.SendControl(p.conn, wire.KindOpen, wire.Open{
		Job: shape, Site: p.Site, Wait: p.job.Wait, Proofs: wire.ProveToken(p.job.Token, shape, p.Site), OnlyRun: p.job.onlyRun,
	})
	ticket, err := p.readTicket()
	if err != nil {
		p.conn.Close()
		return err
	}
	ticket.Network, ticket.Address = gateway.Network, gateway.Address
	p.Seat = wire.Seat{Ticket: ticket, Ranks: p.job.ranksAt(site)}
	p.over = make(chan struct{})
	return nil
}

// TotalRanks returns how many ranks a Go program has, if every site's part is started here.
func (j Job) TotalRanks() (ranks int) {
	for _, site := range j.Sites.Sites {
		ranks += j.ranksAt(site)
	}
	return ranks
}

func (j Job) ranksAt(site sites.Site) int {
	return cmp.Or(j.Ranks, site.Ranks)
}

func (p *Part) readTicket() (wire.Ticket, error) {
	var f wire.Frame
	if err := p.conn.Next(&f); err != nil {
		return wire.Ticket{}, fmt.Errorf("%w: %w", errNoGateway, err)
	}
	if f.Kind != wire.KindOpened {
		return wire.Ticket{}, p.failureIn(&f)
	}
	return wire.Decode[wire.Ticket](&f)
}

// failureIn returns the error for a frame that is an Abort or is out of place.
func (p *Part) failureIn(f *wire.Frame) error {
	if f.Kind != wire.KindAbort {
		return p.lostGateway(fmt.Errorf("%w: unexpected %v", wire.ErrMalformed, f.Kind))
	}
	abort, err := wire.Decode[wire.Abort](f)
	if err != nil {
		return p.lostGateway(err)
	}
	return &globalcomm.AbortError{Site: abort.Site, Cause: abort.Cause}
}

func (p *Part) lostGateway(err error) error {
	return &globalcomm.AbortError{Site: p.Site, Cause: "lost the connection to the gateway: " + err.Error()}
}

// Run runs program and waits for the job to end at every site. It returns what this
// site sent, or the first cause of the job's failure as a *globalcomm.AbortError.
func (p *Part) Run(ctx context.Context, program Program) ([]wire.Traffic, error) {
	if p.release != nil {
		defer p.release()
	}
	defer p.conn.Close()
	p.hearing = make(chan struct{})
	p.hear = sync.OnceFunc(func() { close(p.hearing) })
	go func() {
		defer close(p.over)
		p.traffic, p.failure = p.follow()
	}()
	err := program(ctx, p)
	p.hear()
	cause := "the program returned without joining the job"
	var abort *globalcomm.AbortError
	if errors.As(err, &abort) {
		cause = abort.Cause
	} else if err != nil {
		cause = err.Error()
	}
	// A program that already names the job's cause keeps its own error, which may wrap more.
	if failure := p.conclude(wire.Abort{Cause: cause, Withdrawn: ctx.Err() != nil}); failure != nil && (abort == nil || abort.Error() != failure.Error()) {
		return nil, failure
	}
	if err == nil && p.record != nil {
		err = p.saveRecord()
	}
	return p.traffic, err
}

// follow reads from the gateway until the job is over.
func (p *Part) follow() ([]wire.Traffic, error) {
	for {
		var f wire.Frame
		if err := p.conn.Next(&f); err != nil {
			return nil, p.lostGateway(err)
		}
		switch f.Kind {
		case wire.KindWaiting:
			waiting, err := wire.Decode[wire.Waiting](&f)
			if err != nil {
				return nil, p.lostGateway(err)
			}
			p.awaiting.Store(len(waiting.Sites) > 0)
			if p.job.Waiting != nil {
				<-p.hearing
				p.job.Waiting(waiting)
			}
		case wire.KindWelcome, wire.KindUsage:
			if err := p.takeForRecord(&f); err != nil {
				return nil, p.lostGateway(err)
			}
		case wire.KindEnd:
			return wire.Decode[[]wire.Traffic](&f)
		default:
			return nil, p.failureIn(&f)
		}
	}
}

// conclude aborts the job, unless it is over, and returns how it ended.
// Only the gateway knows which came first: a program can hear of the end, and
// exit, before its launcher does.
func (p *Part) conclude(abort wire.Abort) error {
	select {
	case <-p.over:
	default:
		wire.SendControl(p.conn, wire.KindAbort, abort)
		defer time.AfterFunc(answerTimeout, p.conn.Close).Stop()
		<-p.over
	}
	return p.failure
}

// withdraw ends the job because its user has asked with a signal. A site that arrives
// afterwards waits for the next run of the job, instead of failing with this one.
func (p *Part) withdraw(s os.Signal) error {
	return p.conclude(wire.Abort{Cause: fmt.Sprintf("stopped by a signal (%v)", s), Withdrawn: true})
}

// Interruptible has SIGINT or SIGTERM end the job of a program that runs in this
// process. A second signal ends the process, should the program not return.
// The first is left to the program if spared, which may be nil, is then true.
func Interruptible(program Program, spared *atomic.Bool) Program {
	return func(ctx context.Context, part *Part) error {
		signals := Notify(syscall.SIGINT, syscall.SIGTERM)
		part.hear()
		go func() { // Part.Run waits for over, which ends it
			defer signal.Stop(signals)
			for first := true; ; first = false {
				select {
				case s := <-signals:
					if first && spared != nil && spared.Load() {
						continue
					}
					_ = part.withdraw(s) // Part.Run reports it
				case <-part.over:
				}
				return
			}
		}()
		return program(ctx, part)
	}
}

// Notify catches those of the signals that are not ignored, as some are under nohup.
func Notify(wanted ...os.Signal) chan os.Signal {
	signals := make(chan os.Signal, len(wanted))
	for _, s := range wanted {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
}

// Ranks returns a program that runs body on the seat's ranks, in this process.
func Ranks(body func(ctx context.Context, world *globalcomm.Comm) error) Program {
	return func(ctx context.Context, part *Part) error {
		seat, err := part.Seat.Encode()
		if err != nil {
			return err
		}
		return globalcomm.Config{Seat: seat, Dial: part.Dial}.Run(ctx, body)
	}
}
