//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const startTimeout = time.Minute

// output runs a command and returns what it printed. Its error includes the command's own words.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return nil, failure(cmd, err, stderr.String()+stdout.String())
	}
	return stdout.Bytes(), nil
}

// decode is given the outcome of a command that prints one JSON value.
func decode[T any](printed []byte, err error) (T, error) {
	var result T
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(printed, &result); err != nil {
		return result, fmt.Errorf("%w, in\n%s", err, printed)
	}
	return result, nil
}

func failure(cmd *exec.Cmd, err error, printed string) error {
	program := cmd.Args[0]
	if program == nsenter.program {
		program = cmd.Args[slices.Index(cmd.Args, "--")+1]
	}
	return fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, strings.TrimSpace(printed))
}

// A daemon is a command that runs until it is stopped.
type daemon struct {
	cmd    *exec.Cmd
	exited chan struct{}

	greeting string
	ready    chan struct{} // closed once it has printed its greeting
	mu       sync.Mutex
	printed  strings.Builder
}

// startDaemon returns once the command has printed greeting.
func startDaemon(cmd *exec.Cmd, greeting string) (*daemon, error) {
	d := &daemon{cmd: cmd, greeting: greeting, ready: make(chan struct{}), exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = d, d
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // it is always killed, or else missed by its clients
		close(d.exited)
	}()
	select {
	case <-d.ready:
		return d, nil
	case <-d.exited:
	case <-time.After(startTimeout):
		d.stop()
	}
	return nil, failure(cmd, fmt.Errorf("it never said %q", greeting), d.log())
}

func (d *daemon) Write(b []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.printed.Write(b)
	if d.greeting != "" && strings.Contains(d.printed.String(), d.greeting) {
		d.greeting = ""
		close(d.ready)
	}
	return len(b), nil
}

func (d *daemon) log() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.printed.String()
}

func (d *daemon) stop() {
	_ = d.cmd.Process.Kill()
	<-d.exited
}
