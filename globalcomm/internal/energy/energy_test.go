package energy

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// A machine is a folder with the files of two packages.
type machine struct {
	t    *testing.T
	root string
}

const wrapJoules = 1000

func newMachine(t *testing.T) machine {
	m := machine{t, t.TempDir()}
	m.write(bootID, "b00t")
	for zone, name := range map[string]string{
		":0": "package-0", ":0:0": "core", ":0:1": "dram", ":1": "package-1", ":2": "psys", "-mmio:0": "package-0",
	} {
		m.write("sys/class/powercap/intel-rapl"+zone+"/name", name)
		m.write("sys/class/powercap/intel-rapl"+zone+"/max_energy_range_uj", fmt.Sprint(wrapJoules*1_000_000))
	}
	m.count(900)
	return m
}

func (m machine) write(file, text string) {
	path := filepath.Join(m.root, file)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		m.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text+"\n"), 0o600); err != nil {
		m.t.Fatal(err)
	}
}

// count sets every zone's counter.
func (m machine) count(joules int) {
	zones, _ := os.ReadDir(filepath.Join(m.root, "sys/class/powercap"))
	for _, zone := range zones {
		m.write("sys/class/powercap/"+zone.Name()+"/energy_uj", fmt.Sprint(joules%wrapJoules*1_000_000))
	}
}

func TestPackagesAndMemoryCountOnceThroughWrapArounds(t *testing.T) {
	m := newMachine(t)
	synctest.Test(t, func(t *testing.T) {
		meter := Start(os.DirFS(m.root))
		for turn := 1; turn <= 5; turn++ {
			m.count(900 + 700*turn)
			time.Sleep(interval + time.Second)
			synctest.Wait()
		}
		if got, want := meter.Stop(), (wire.Energy{Joules: 3 * 5 * 700, Machine: "b00t"}); got == nil || *got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestAPartOfTheEnergyIsNotTakenForAll(t *testing.T) {
	const counter = "sys/class/powercap/intel-rapl:1/energy_uj"
	if got := Start(os.DirFS(t.TempDir())).Stop(); got != nil {
		t.Errorf("no counters gave %v", got)
	}
	m := newMachine(t)
	if got := Start(os.DirFS(m.root)).Stop(); got != nil {
		t.Errorf("counters that stand still gave %v", got)
	}
	meter := Start(os.DirFS(m.root))
	m.count(950)
	m.write(counter, "")
	if got := meter.Stop(); got != nil {
		t.Errorf("a counter that failed gave %v", got)
	}
	if Start(os.DirFS(m.root)) != nil {
		t.Error("an unreadable counter gave a meter")
	}
}
