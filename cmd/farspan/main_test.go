package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/farspan-hpc/farspan/internal/testbed"
)

// testdataVariable names a folder of recordings that are not part of the project.
const testdataVariable = "FARSPAN_TESTDATA"

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"farspan": main, "probe": probe, "numbers": numbers})
}

// TestScripts runs the transcripts in testdata/script, which use the command as people type it.
func TestScripts(t *testing.T) { testscript.Run(t, scriptsIn(filepath.Join("testdata", "script"))) }

func scriptsIn(dir string) testscript.Params {
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("FARSPAN_HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv(testdataVariable, os.Getenv(testdataVariable))
			env.Setenv("GORACE", "atexit_sleep_ms=0") // or every command lingers for a second under -race
			env.Defer(func() {
				if err := stopGatewaysIn(env.WorkDir); err != nil {
					env.T().Fatal(err)
				}
			})
			return nil
		},
		Condition: func(name string) (bool, error) {
			switch name {
			case "testdata":
				return os.Getenv(testdataVariable) != "", nil
			case "race":
				return testbed.RaceDetectorIsOn(), nil
			case "root":
				return os.Geteuid() == 0, nil
			case "numpy":
				return exists("/usr/lib/python3/dist-packages/numpy"), nil
			case "mpi4py":
				return exists("/usr/lib/python3/dist-packages/mpi4py"), nil
			}
			return false, fmt.Errorf("unknown condition %q", name)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"await":        await,
			"awaitexit":    awaitExit,
			"awaitrest":    awaitRest,
			"buildexample": buildExample,
			"freeports":    freePorts,
			"httpget":      httpGet,
			"nosecrets":    noSecrets,
			"processes":    processes,
			"publicdir":    publicDir,
			"spends":       spends,
			"stopgateways": stopGateways,
		},
	}
}

// freePorts is a command that sets each variable named to a loopback port that
// is free for UDP and TCP. No two scripts get the same port, and all are below the
// range from which the system hands out ports, so that they stay free.
var freePorts = func() func(*testscript.TestScript, bool, []string) {
	const lowest, count = 20000, 12000
	var next atomic.Uint32
	next.Store(rand.Uint32N(count)) // apart from other runs of the tests
	return func(ts *testscript.TestScript, negated bool, names []string) {
		if negated || len(names) == 0 {
			ts.Fatalf("usage: freeports NAME...")
		}
		for _, name := range names {
			var port string
			if !eventually(func() bool {
				port = strconv.Itoa(int(lowest + next.Add(1)%count))
				return isFree(net.JoinHostPort("127.0.0.1", port))
			}) {
				ts.Fatalf("no port is free")
			}
			ts.Setenv(name, port)
		}
	}
}()

func isFree(address string) bool {
	udp, err := net.ListenPacket("udp", address)
	if err != nil || udp.Close() != nil {
		return false
	}
	tcp, err := net.Listen("tcp", address)
	return err == nil && tcp.Close() == nil
}
