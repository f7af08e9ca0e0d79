// Package energy reads a machine's energy counters, by Linux's powercap interface to RAPL.
package energy

import (
	"io/fs"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

const (
	// zones leaves out intel-rapl-mmio, which shows the same packages again. AMD's go by this name too.
	zones = "sys/class/powercap/intel-rapl:*"
	// bootID tells machines apart where host names may not, and is the same in all of one's containers.
	bootID = "proc/sys/kernel/random/boot_id"
	// interval is well within the minute in which the smallest counters, of 65 kJ, wrap around at 1 kW.
	interval = 20 * time.Second
)

// A Meter adds up what the processors and their memory use.
type Meter struct {
	root    fs.FS
	machine string
	stop    chan struct{}
	reading sync.WaitGroup

	counters []counter
	joules   float64
	broken   bool
}

// A counter is in microjoules.
type counter struct {
	file        string
	last, limit uint64
}

// Start begins to measure the machine whose files are under root.
// It returns nil unless all its counters can be read, which as a rule only root may.
func Start(root fs.FS) *Meter {
	m := &Meter{root: root, stop: make(chan struct{})}
	m.machine = m.text(bootID)
	folders, _ := fs.Glob(root, zones) // the pattern is sound
	for _, zone := range folders {
		// The other zones, core and uncore, are within a package, and psys includes the packages.
		if name := m.text(path.Join(zone, "name")); strings.HasPrefix(name, "package") || name == "dram" {
			file := path.Join(zone, "energy_uj")
			m.counters = append(m.counters, counter{file, m.number(file), m.number(path.Join(zone, "max_energy_range_uj"))})
		}
	}
	if m.broken || len(m.counters) == 0 {
		return nil
	}
	m.reading.Go(func() {
		for {
			select {
			case <-time.After(interval):
				m.read()
			case <-m.stop:
				return
			}
		}
	})
	return m
}

// Stop returns the energy since Start, or nil if that is unknown. It may be called on nil.
func (m *Meter) Stop() *wire.Energy {
	if m == nil {
		return nil
	}
	close(m.stop)
	m.reading.Wait()
	// The counters of some virtual machines stand still.
	if m.read(); m.broken || m.joules == 0 {
		return nil
	}
	return &wire.Energy{Joules: m.joules, Machine: m.machine}
}

func (m *Meter) read() {
	for i := range m.counters {
		c := &m.counters[i]
		now := m.number(c.file)
		used := now - c.last
		if now < c.last {
			used += c.limit
		}
		m.broken = m.broken || used > c.limit
		m.joules += float64(used) / 1e6
		c.last = now
	}
}

func (m *Meter) text(file string) string {
	text, err := fs.ReadFile(m.root, file)
	m.broken = m.broken || err != nil
	return strings.TrimSpace(string(text))
}

func (m *Meter) number(file string) uint64 {
	n, err := strconv.ParseUint(m.text(file), 10, 64)
	m.broken = m.broken || err != nil
	return n
}
