package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/farspan-hpc/farspan/sites"
)

// reloadOnHangUp reads the site file again at each SIGHUP, until ctx ends.
func reloadOnHangUp(ctx context.Context, path string, log *slog.Logger) <-chan *sites.File {
	hangUps, files := make(chan os.Signal, 1), make(chan *sites.File)
	signal.Notify(hangUps, syscall.SIGHUP)
	go func() {
		var read *sites.File
		var ready chan<- *sites.File // nil unless read is yet to be taken
		for {
			select {
			case <-ctx.Done():
				return
			case ready <- read:
				ready = nil
			case <-hangUps:
				if file, err := sites.Load(path); err != nil {
					log.Error("keeping the old site file", "error", err)
				} else {
					read, ready = file, files
				}
			}
		}
	}()
	return files
}
