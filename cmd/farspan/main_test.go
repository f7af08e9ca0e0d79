package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// testdataVariable names a folder of recordings that are not part of the project.
const testdataVariable = "FARSPAN_TESTDATA"

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"farspan": main, "probe": probe})
}

// TestScripts runs the transcripts in testdata/script, which use the command as people type it.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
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
			if name != "testdata" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return os.Getenv(testdataVariable) != "", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"await":        await,
			"awaitexit":    awaitExit,
			"buildexample": buildExample,
			"freeports":    freePorts,
			"stopgateways": stopGateways,
		},
	})
}

// freePorts sets each variable named to a different free UDP port of the loopback address.
func freePorts(ts *testscript.TestScript, negated bool, names []string) {
	if negated || len(names) == 0 {
		ts.Fatalf("usage: freeports NAME...")
	}
	for _, name := range names {
		conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		ts.Check(err)
		defer func() { ts.Check(conn.Close()) }()
		ts.Setenv(name, strconv.Itoa(conn.LocalAddr().(*net.UDPAddr).Port))
	}
}
