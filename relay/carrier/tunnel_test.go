package carrier

import (
	"os"
	"sync"
	"testing"
)

func TestTunnelsLogInOneAtATime(t *testing.T) {
	t.Chdir(t.TempDir())
	public, private := newKey()
	id := newIdentity(t, private, public)
	var logins sync.WaitGroup
	for range 2 {
		logins.Go(func() {
			_, _ = id.Tunnel(t.Context(), "echo ask >> terminal; sleep 0.1; echo answer >> terminal", public, ForLane)
		})
	}
	logins.Wait()
	if got, err := os.ReadFile("terminal"); string(got) != "ask\nanswer\nask\nanswer\n" {
		t.Errorf("got %q, %v", got, err)
	}
}
