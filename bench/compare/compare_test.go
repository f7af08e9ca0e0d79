//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/farspan-hpc/farspan/relay/emulate"
	"github.com/farspan-hpc/farspan/sites"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func TestSelectCases(t *testing.T) {
	if cases, err := selectCases("^loopback/"); err != nil || len(cases) != 2 {
		t.Errorf("%d cases, %v", len(cases), err)
	}
	_, err := selectCases("nothing")
	wantError(t, err, "no case matches")
	_, err = selectCases("(")
	wantError(t, err, "-only")
}

func TestMissingToolNamesItsPackage(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	wantError(t, findTools([]tool{mpirun}), "install the Debian package openmpi-bin")
}

func TestFailuresCarryTheCommandsWords(t *testing.T) {
	_, err := startDaemon(exec.Command("sh", "-c", "echo port in use >&2"), "listening")
	wantError(t, err, "port in use")
	_, err = decode[streamResult](output(exec.Command("echo", "not JSON")))
	wantError(t, err, "not JSON")
}

func TestIperfRateLeavesOutTheWarmUp(t *testing.T) {
	parse := func(text string) (r iperfReport) {
		if err := json.Unmarshal([]byte(text), &r); err != nil {
			t.Fatal(err)
		}
		return r
	}
	mbit, err := parse(`{"intervals": [
		{"sum": {"start": 1.0002, "seconds": 0.9997, "bytes": 9e9}},
		{"sum": {"start": 1.9999, "seconds": 1, "bytes": 1e6}},
		{"sum": {"start": 2.9999, "seconds": 3, "bytes": 4e6}}]}`).mbit()
	if err != nil || mbit != 10 {
		t.Errorf("got %v Mbit/s, %v; want 10", mbit, err)
	}
	_, err = parse(`{"intervals": [], "error": "unable to set TCP_CONGESTION"}`).mbit()
	wantError(t, err, "TCP_CONGESTION")
}

func TestOpsRows(t *testing.T) {
	run := func(setting string, usual, barrier float64) opsRun {
		times := map[string]float64{}
		for _, name := range operations {
			times[name] = usual
		}
		times["barrier"], times["send-8B"] = barrier, 1000
		return opsRun{setting, opsResult{times}}
	}
	ours, peers := []opsRun{run("farspan", 1, 32)}, []opsRun{run("as shipped", 8, 8), run("eager", 4, 9), run("han", 9, 4)}
	rows, err := opsCase{}.rows(ours, peers)
	if err != nil || len(rows) != len(operations)+1 {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	for row, want := range map[int]string{0: "as shipped", 1: "eager", 3: "han"} {
		if got := rows[row].Figures[2].Note; got != want {
			t.Errorf("%s: the best tuning is %q, want %q", rows[row].Name, got, want)
		}
	}
	for i, want := range []float64{2, 8, 4} {
		if got := rows[len(operations)].Figures[i]; math.Abs(got.Value-want) > 1e-9 {
			t.Errorf("mean %+v, want %v", got, want)
		}
	}
	delete(peers[1].Milliseconds, "barrier")
	_, err = opsCase{}.rows(ours, peers)
	wantError(t, err, "no time for barrier")
}

func TestSiteFileDeclaresTheEmulatedLinks(t *testing.T) {
	lay, err := loadLayout("../../sites/sc99.toml", 2)
	if err != nil {
		t.Fatal(err)
	}
	file, err := sites.Parse("made", []byte("[[site]]\nname='site0'\n[[site]]\nname='site1'\n[[site]]\nname='site2'\n"+lay.linkTables()))
	if err != nil {
		t.Fatal(err)
	}
	want := link(156, 1.6, 0)
	if got, _ := file.Link("site1", "site2"); lay.shape(2, 1) != want || got.Latency != want.Delay || float64(got.Bandwidth) != want.BytesPerSecond {
		t.Errorf("emulated %+v and declared %+v, want %+v", lay.shape(2, 1), got, want)
	}
}

func TestLimitUDPBuffers(t *testing.T) {
	const size = 100 << 10
	socket, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = socket.Close() }()
	shared, err := socket.File()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = shared.Close() }()
	cmd := exec.Command("sh", "-c", "echo up; exec sleep 100")
	cmd.ExtraFiles = []*os.File{shared}
	child, err := startDaemon(cmd, "up")
	if err != nil {
		t.Fatal(err)
	}
	defer child.stop()
	if err = limitUDPBuffers(cmd.Process.Pid, size); errors.Is(err, os.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		t.Skipf("needs root and Linux 5.6: %v", err)
	}
	if got, _ := unix.GetsockoptInt(int(shared.Fd()), unix.SOL_SOCKET, unix.SO_RCVBUF); err != nil || got != size {
		t.Errorf("the buffer has %d bytes, want %d: %v", got, size, err)
	}
}

func TestOpenMPIRunsEveryOperationAcrossSites(t *testing.T) {
	if err := findTools([]tool{nsenter, mpirun, mpicc}); err != nil {
		t.Skip(err)
	}
	l := &lab{dir: t.TempDir()}
	if err := l.buildMPIPrograms(t.Context()); err != nil {
		t.Fatal(err)
	}
	result, err := decode[opsResult](runFlat(t.Context(), l, uniform(emulate.Shape{Delay: 5e6}, 1, 2), tuning{}, l.mpiFile("ops"), "1", ""))
	if errors.Is(err, os.ErrPermission) || errors.Is(err, os.ErrNotExist) {
		t.Skipf("needs root and tun devices: %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got := slices.Sorted(maps.Keys(result.Milliseconds)); !slices.Equal(got, slices.Sorted(slices.Values(operations))) {
		t.Errorf("timed %v, want %v", got, operations)
	}
	if took := result.Milliseconds["send-8B"]; took < 5 {
		t.Errorf("a message crossed a link of 5 ms in %v ms", took)
	}
}
