package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// probe is a user's program for the scripts to launch. After a sum over all ranks,
// the first rank of each site prints it and then obeys the arguments:
//
//	probe hold FILE   create FILE.SITE, and wait until FILE exists
//	probe die SITE    at SITE, be killed
//	probe fail SITE   at SITE, return an error
func probe() {
	globalcomm.Main(func(ctx context.Context, world *globalcomm.Comm) error {
		sum := make([]int64, 1)
		if err := globalcomm.Allreduce(ctx, world, []int64{int64(world.Rank())}, sum, globalcomm.Sum[int64]()); err != nil {
			return err
		}
		if site := world.Sites()[world.SiteOf(world.Rank())]; world.Rank() == site.Ranks[0] {
			fmt.Printf("%s in %s: ranks %v of %d, sum %d\n", os.Getenv("FARSPAN_SITE"), os.Getenv("FARSPAN_JOB"), site.Ranks, world.Size(), sum[0])
			if err := obey(ctx, site.Name, os.Args[1:]); err != nil {
				return err
			}
		}
		return world.Barrier(ctx)
	})
}

func obey(ctx context.Context, site string, args []string) error {
	switch {
	case len(args) == 0:
	case args[0] == "hold":
		if err := os.WriteFile(args[1]+"."+site, nil, 0o600); err != nil {
			return err
		}
		eventually(func() bool { return ctx.Err() != nil || exists(args[1]) })
	case args[1] != site:
	case args[0] == "die":
		return syscall.Kill(os.Getpid(), syscall.SIGKILL)
	case args[0] == "fail":
		return errors.New("out of coffee")
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// eventually reports whether done became true within a time that only a hang exceeds.
func eventually(done func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// await waits until a file exists and contains the text given, if any.
func await(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) == 0 {
		ts.Fatalf("usage: await FILE [TEXT]")
	}
	if !eventually(func() bool {
		text, err := os.ReadFile(ts.MkAbs(args[0]))
		return err == nil && bytes.Contains(text, []byte(strings.Join(args[1:], " ")))
	}) {
		ts.Fatalf("gave up waiting for %q", args)
	}
}

// awaitExit waits until the process whose number is in a file has exited.
func awaitExit(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: awaitexit FILE")
	}
	pid, err := strconv.Atoi(strings.TrimSpace(ts.ReadFile(args[0])))
	ts.Check(err)
	if !eventually(func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // a container may never reap an orphan
		return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z "))
	}) {
		ts.Fatalf("process %d is still running", pid)
	}
}

// buildExample builds a program of the examples folder into the work folder.
func buildExample(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: buildexample NAME")
	}
	dir := filepath.Join("..", "..", "examples", args[0])
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", ts.MkAbs(args[0]), dir).CombinedOutput(); err != nil {
		ts.Fatalf("%v\n%s", err, output)
	}
	text, err := os.ReadFile(filepath.Join(dir, "sites.toml"))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs("sites.toml"), text, 0o600))
}

func stopGateways(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: stopgateways FOLDER")
	}
	ts.Check(stopGatewaysIn(ts.MkAbs(args[0])))
}

// stopGatewaysIn sends SIGTERM to each gateway whose FARSPAN_HOME is in dir, and waits
// for it. Those that "farspan run" starts are detached, and would outlive the script.
func stopGatewaysIn(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Ext(path) == ".gateway" && !stopGateway(path) {
			return fmt.Errorf("the gateway of %s did not stop", path)
		}
		return nil
	})
}

func stopGateway(contactFile string) bool {
	var contact struct {
		wire.Ticket
		PID int
	}
	text, err := os.ReadFile(contactFile)
	if err != nil || json.Unmarshal(text, &contact) != nil {
		return true
	}
	conn, err := wire.Dial(context.Background(), contact.Ticket) // shows that the process is still the gateway
	if err != nil {
		return true
	}
	conn.Close()
	_ = syscall.Kill(contact.PID, syscall.SIGTERM)
	return eventually(func() bool { return !exists(contactFile) })
}
