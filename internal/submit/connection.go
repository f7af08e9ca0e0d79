package submit

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// exitPatience is how long ssh may take to leave by itself, and again after SIGTERM.
const exitPatience = 2 * time.Second

// A connection leads to a site's agent.
type connection struct {
	requests *json.Encoder
	events   *json.Decoder
	// close ends the connection and returns its last words, for one that ended by itself.
	close func() error
}

// shell returns the command that gives a shell at the part's site.
func (p Part) shell(ctx context.Context) *exec.Cmd {
	if p.SSH == "" {
		cmd := exec.CommandContext(ctx, "sh")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of the reach of Ctrl-C
		return cmd
	}
	// ssh must share the terminal to prompt, but has to outlast Ctrl-C to carry the cancellation.
	// The keep-alives find a dead connection, and keep a firewall from forgetting a quiet one.
	return exec.CommandContext(ctx, "sh", "-c", `trap '' INT HUP; exec "$@"`, "sh",
		"ssh", "-T", "-o", "RemoteCommand=none", "-o", "ServerAliveInterval=30", "--", p.SSH, "sh")
}

// connect logs in at the part's site and starts its agent, unless ctx ends first.
// What ssh and the login say on standard error goes to remarks.
func connect(ctx context.Context, p Part, remarks *lineWriter) (*connection, error) {
	lifetime, terminate := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, terminate)()
	cmd := p.shell(lifetime)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // lets ssh restore the terminal
	cmd.WaitDelay = exitPatience
	cmd.Stderr = remarks
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, cmd.Start()); err != nil {
		terminate()
		return nil, err
	}
	context.AfterFunc(lifetime, func() { _ = out.Close() }) // something that the login started may hold the other end
	lines := bufio.NewReader(out)
	c := &connection{requests: json.NewEncoder(in), events: json.NewDecoder(lines)}
	c.close = func() error {
		defer terminate()
		defer time.AfterFunc(exitPatience, terminate).Stop()
		_ = in.Close()
		err := cmd.Wait()
		remarks.flush()
		if remarks.last != "" {
			return errors.New(remarks.last)
		}
		return cmp.Or(err, errors.New("it was closed"))
	}

	fmt.Fprint(in, p.bootstrap()) // if this fails, so does reading
	switch theirs, err := readGreeting(lines); {
	case err != nil:
		return nil, c.close()
	case theirs != version:
		_ = c.close()
		return nil, fmt.Errorf("its farspan speaks version %q of submit's protocol, and this one %q: install the same release at both ends", theirs, version)
	}
	return c, nil
}

// readGreeting skips a login's banners, and returns the agent's version.
func readGreeting(lines *bufio.Reader) (string, error) {
	for {
		line, err := lines.ReadSlice('\n')
		if version, found := strings.CutPrefix(string(line), greeting); found && err == nil {
			return strings.TrimSpace(version), nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", err
		}
	}
}
