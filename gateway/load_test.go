package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/farspan-hpc/farspan/globalcomm"
	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/testbed"
	"github.com/farspan-hpc/farspan/relay/emulate"
	"github.com/farspan-hpc/farspan/sites"
)

// usage is what this process holds: every site's gateway and ranks.
type usage struct{ heap, goroutines, descriptors int }

func usageNow(t *testing.T) usage {
	runtime.GC()
	runtime.GC() // empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	descriptors, err := os.ReadDir("/dev/fd")
	if err != nil {
		t.Error(err)
	}
	return usage{int(stats.HeapAlloc), runtime.NumGoroutine(), len(descriptors)}
}

// Rank 0 floods rank 2, which does not receive. Rank 3 shares its process, gateway and link.
func TestAFloodedRankCostsBoundedMemoryAndBlocksNobody(t *testing.T) {
	const (
		pool        = 4 << 20
		perEnvelope = 1 << 10  // at both ends together
		buffers     = 24 << 20 // of connections and links, which grow to their largest burst
		floodTag    = 1
	)
	for _, c := range []struct{ messages, size int }{{96, 1 << 20}, {4000, 16 << 10}} {
		t.Run(fmt.Sprint(c.size), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				bed := testbed.New(t, testbed.Layout{Ranks: []int{2, 2}, Shape: emulate.Shape{Delay: 10 * time.Millisecond}, CreditPool: pool})
				data := make([]byte, c.size)
				roles := []func(context.Context, *globalcomm.Comm) error{
					func(ctx context.Context, world *globalcomm.Comm) error {
						before := usageNow(t)
						var flood []*globalcomm.Request
						for range c.messages {
							flood = append(flood, globalcomm.Isend(world, data, 2, floodTag))
						}
						time.Sleep(time.Minute)
						grown := usageNow(t).heap - before.heap
						t.Logf("%v pending cost %v", sites.Size(c.messages*c.size), sites.Size(grown))
						if limit := pool + buffers + c.messages*perEnvelope; grown > limit {
							t.Errorf("which is over %v", sites.Size(limit))
						}
						start := time.Now()
						err := errors.Join(globalcomm.Ssend(ctx, world, data, 3, 0), globalcomm.Ssend(ctx, world, data, 2, 0))
						if took := time.Since(start); took > time.Second {
							t.Errorf("a neighbour's message and a later tag took %v", took)
						}
						return errors.Join(err, globalcomm.WaitAll(ctx, flood...))
					},
					func(context.Context, *globalcomm.Comm) error { return nil },
					func(ctx context.Context, world *globalcomm.Comm) error {
						got := make([]byte, c.size)
						_, err := globalcomm.Recv(ctx, world, got, 0, 0)
						var flood []*globalcomm.Request
						for range c.messages {
							flood = append(flood, globalcomm.Irecv(world, make([]byte, c.size), 0, floodTag))
						}
						return errors.Join(err, globalcomm.WaitAll(ctx, flood...))
					},
					func(ctx context.Context, world *globalcomm.Comm) error {
						_, err := globalcomm.Recv(ctx, world, make([]byte, c.size), 0, 0)
						return err
					},
				}
				if err := bed.Run(t.Context(), func(ctx context.Context, world *globalcomm.Comm) error { return roles[world.Rank()](ctx, world) }); err != nil {
					t.Error(err)
				}
			})
		})
	}
}

// runJobs runs jobs of one name in a row. Of every four, one fails as it runs and one before it has formed.
func runJobs(t *testing.T, e *launch.Emulation, count int) {
	for i := range count {
		errPlanned := fmt.Errorf("job %d fails", i)
		ranks := launch.Ranks(func(ctx context.Context, world *globalcomm.Comm) error {
			if err := globalcomm.Bcast(ctx, world, make([]float64, 1000), 0); err != nil || i%4 != 1 || world.Rank() != 1 {
				return errors.Join(err, world.Barrier(ctx))
			}
			return errPlanned
		})
		for _, outcome := range e.Run(t.Context(), launch.Job{Name: "job", Wait: time.Minute}, func(ctx context.Context, part *launch.Part) error {
			if i%4 == 3 && part.Site == testbed.SiteName(0) {
				return errPlanned
			}
			return ranks(ctx, part)
		}) {
			if err := outcome.Err; (err == nil) != (i%2 == 0) || err != nil && !strings.Contains(err.Error(), errPlanned.Error()) {
				t.Fatalf("job %d: %v", i, err)
			}
		}
	}
}

const warmUp, jobsInARow = 40, 1000

// jobsToRun is jobsInARow, unless the race detector would make that take a minute.
func jobsToRun() int {
	if testbed.RaceDetectorIsOn() {
		return jobsInARow / 10
	}
	return jobsInARow
}

func TestAThousandJobsLeaveNoMemoryOrGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bed := testbed.New(t, testbed.Layout{Ranks: []int{1, 1}, Shape: emulate.Shape{Delay: time.Millisecond}})
		after := func(jobs int) usage {
			runJobs(t, bed.Emulation, jobs)
			time.Sleep(time.Minute) // failed jobs linger
			synctest.Wait()
			return usageNow(t)
		}
		before, now := after(warmUp), after(jobsToRun())
		t.Logf("from %+v to %+v", before, now)
		// The least that a job could leave is its name's entry and its part at the other site, of about 600 bytes.
		if now.heap-before.heap > 400*jobsInARow || now.goroutines > before.goroutines {
			t.Error("that is a leak")
		}
	})
}

func TestAThousandJobsOverRealSocketsLeaveNoDescriptors(t *testing.T) {
	file := &sites.File{Sites: []sites.Site{{Name: testbed.SiteName(0), Ranks: 1, Speed: 1}, {Name: testbed.SiteName(1), Ranks: 1, Speed: 1}}}
	e, err := launch.Emulate(launch.EmulationConfig{Sites: file})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	}()
	runJobs(t, e, warmUp)
	before := usageNow(t)
	runJobs(t, e, jobsToRun())
	// On a busy machine the link may have opened more lanes, each with a few goroutines and buffers.
	settled := func(now usage) bool {
		return now.descriptors <= before.descriptors && now.goroutines < before.goroutines+jobsInARow/5 && now.heap < before.heap+4<<20
	}
	now := usageNow(t)
	for deadline := time.Now().Add(time.Minute); !settled(now); now = usageNow(t) {
		if time.Sleep(100 * time.Millisecond); time.Now().After(deadline) {
			t.Fatalf("a leak: from %+v to %+v", before, now)
		}
	}
	t.Logf("from %+v to %+v", before, now)
}
