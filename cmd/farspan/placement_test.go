package main

import (
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/internal/wire"
)

func TestAWaitingJobSaysEachThingOnce(t *testing.T) {
	var log strings.Builder
	report := reportWaiting(&log, "pi")
	for _, w := range []wire.Waiting{
		{Sites: []string{"b", "c"}},
		{Sites: []string{"b", "c"}, Trouble: []string{"c: no answer"}},
		{Sites: []string{"b", "c"}, Trouble: []string{"b: no answer", "c: no answer"}},
		{Sites: []string{"b", "c"}, Trouble: []string{"b: no answer"}},
		{Sites: []string{"b"}, Trouble: []string{"b: no answer"}},
		{},
	} {
		report(w)
	}
	const want = `job "pi": waiting for b, c
  c: no answer
  b: no answer
job "pi": waiting for b
job "pi": every site has arrived
`
	if log.String() != want {
		t.Errorf("got\n%swant\n%s", &log, want)
	}
}
