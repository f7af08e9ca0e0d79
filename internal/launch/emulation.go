package launch

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/farspan-hpc/farspan/gateway"
	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/relay/emulate"
	"github.com/farspan-hpc/farspan/sites"
)

// EmulationConfig describes the sites to emulate.
type EmulationConfig struct {
	// Sites gives names, ranks, speeds and links. Its keys and addresses are not used.
	Sites *sites.File
	// Slow makes each site's ranks as slow, relative to the others, as its speed says.
	Slow bool
	// ActualSpeeds, with Slow, stand in for those speeds.
	ActualSpeeds []ActualSpeed
	Seed         uint64
	// InMemory does without sockets, so that the emulation can run under
	// testing/synctest. Only programs that use Part.Dial can then join.
	InMemory bool
	// Tune, if set, may change each gateway's settings.
	Tune func(*gateway.Config)
}

// An Emulation is every site of a file in this process: real gateways, with keys
// that are thrown away, over emulated links. It writes no file.
type Emulation struct {
	sites    *sites.File // with the emulation's keys and addresses
	slow     bool
	genuine  bool // its one site is this machine, as it is
	actual   []ActualSpeed
	network  *emulate.Network
	gateways []*emulatedGateway
}

type emulatedGateway struct {
	config gateway.Config
	ticket wire.Ticket
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
	stop   func() error
}

// Emulate starts the gateways. The caller must call Close.
func Emulate(cfg EmulationConfig) (*Emulation, error) {
	file := *cfg.Sites
	file.Sites = slices.Clone(file.Sites)
	e := &Emulation{sites: &file, slow: cfg.Slow, actual: cfg.ActualSpeeds, network: emulate.NewNetwork(cfg.Seed)}
	for a := range file.Sites {
		if err := e.addGateway(&file.Sites[a], cfg.InMemory); err != nil {
			return nil, errors.Join(fmt.Errorf("emulating site %q: %w", file.Sites[a].Name, err), e.Close())
		}
		for b := range a {
			link, _ := file.Link(file.Sites[a].Name, file.Sites[b].Name)
			e.Shape(a, b, emulate.Shape{Delay: link.Latency, BytesPerSecond: float64(link.Bandwidth), Loss: link.Loss})
		}
	}
	for _, g := range e.gateways {
		if cfg.Tune != nil {
			cfg.Tune(&g.config)
		}
		g.start()
	}
	return e, nil
}

// addGateway gives site a key and an address, and prepares its gateway.
func (e *Emulation) addGateway(site *sites.Site, inMemory bool) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	g := new(emulatedGateway)
	var packets net.PacketConn
	var listener net.Listener
	if inMemory {
		pipes := newPipeListener()
		packets, listener, g.dial = e.network.Listen(), pipes, pipes.dial
	} else {
		if packets, err = e.network.ListenLoopback(); err != nil {
			return err
		}
		if listener, err = listenLoopback(); err != nil {
			return err
		}
		g.dial = new(net.Dialer).DialContext
	}
	site.Key, site.Address, site.Inside = public, packets.LocalAddr().String(), ""
	g.ticket = newTicket(listener)
	g.config = gateway.Config{
		Sites: e.sites, Site: site.Name, Key: private,
		Packets: packets, Listeners: []net.Listener{listener}, Secret: g.ticket.Secret,
	}
	g.stop = listener.Close
	e.gateways = append(e.gateways, g)
	return nil
}

func (g *emulatedGateway) start() {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- gateway.Serve(ctx, g.config) }()
	g.stop = sync.OnceValue(func() error {
		cancel()
		return <-result
	})
}

// An Outcome is how a job ended at one site.
type Outcome struct {
	Traffic []wire.Traffic // what the site sent
	Err     error
}

// Run runs program once for each site, as one job, and returns the outcomes in the
// sites' order. It sets job.Sites and job.Token itself. Jobs may run at once.
func (e *Emulation) Run(ctx context.Context, job Job, program Program) []Outcome {
	job.Sites, job.Token, job.onlyRun = e.sites, wire.NewSecret(), true
	slowdowns := job.slowdowns(e.actual)
	outcomes := make([]Outcome, len(e.gateways))
	var parts sync.WaitGroup
	for i, g := range e.gateways {
		parts.Go(func() {
			part := &Part{Site: g.config.Site, Dial: g.dial, job: job, emulated: !e.genuine}
			if i > 0 {
				part.job.Record = nil
			}
			if err := part.open(ctx, g.ticket); err != nil {
				outcomes[i].Err = err
				return
			}
			if e.slow {
				part.Seat.Slowdowns = slowdowns[i]
			}
			outcomes[i].Traffic, outcomes[i].Err = part.Run(ctx, program)
		})
	}
	parts.Wait()
	return outcomes
}

// FirstError returns the error of the first site that has one.
func FirstError(outcomes []Outcome) error {
	for _, o := range outcomes {
		if o.Err != nil {
			return o.Err
		}
	}
	return nil
}

// Shape changes the link between the sites with indices a and b.
func (e *Emulation) Shape(a, b int, s emulate.Shape) { e.network.Shape(e.addr(a), e.addr(b), s) }

// Cut loses every packet between sites a and b for the next d.
func (e *Emulation) Cut(a, b int, d time.Duration) { e.network.Cut(e.addr(a), e.addr(b), d) }

func (e *Emulation) addr(site int) net.Addr { return e.gateways[site].config.Packets.LocalAddr() }

// StopGateway shuts down one site's gateway, as SIGTERM would, and returns its error.
func (e *Emulation) StopGateway(site int) error { return e.gateways[site].stop() }

// Close stops the gateways and the network, and returns the gateways' errors.
func (e *Emulation) Close() error {
	errs := make([]error, len(e.gateways))
	var stops sync.WaitGroup
	for site := range e.gateways {
		stops.Go(func() { errs[site] = e.StopGateway(site) })
	}
	stops.Wait()
	e.network.Close()
	return errors.Join(errs...)
}
