package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/farspan-hpc/farspan/globalcomm"
)

const (
	numberedMessages = 100_000
	numbersPerReport = 250
	longestNumbered  = 16 << 10
	// allowanceFile, in rank 0's folder, says how many messages it may have sent by now.
	allowanceFile = "allowance"
)

// numbers is a user's program for two ranks. Rank 0 sends numbered messages, and rank 1 sends
// each back. Both fail unless every one arrives once, whole and in order, and print how many have.
func numbers() {
	globalcomm.Main(func(ctx context.Context, world *globalcomm.Comm) error {
		if world.Rank() == 1 {
			return receiveNumbered(ctx, world, func(message []byte) error { return globalcomm.Send(ctx, world, message, 0, 0) })
		}
		both, ctx := errgroup.WithContext(ctx)
		both.Go(func() error { return sendNumbered(ctx, world) })
		both.Go(func() error { return receiveNumbered(ctx, world, func([]byte) error { return nil }) })
		return both.Wait()
	})
}

// numbered returns the n-th message: its number, then noise. Most are small, and
// some fill many packets. An empty one follows the last, so that a repeat of that shows too.
func numbered(n int) []byte {
	if n == numberedMessages {
		return nil
	}
	random := rand.NewPCG(uint64(n), 0)
	longest := 64
	if n%200 == 0 {
		longest = longestNumbered
	}
	message := binary.BigEndian.AppendUint64(nil, uint64(n))
	for range random.Uint64() % uint64(longest/8) {
		message = binary.BigEndian.AppendUint64(message, random.Uint64())
	}
	return message
}

func sendNumbered(ctx context.Context, world *globalcomm.Comm) error {
	for n, allowed := 0, 0; n <= numberedMessages; n++ {
		for n >= allowed && n < numberedMessages && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
			text, _ := os.ReadFile(allowanceFile) // it may be missing or empty for now
			allowed, _ = strconv.Atoi(string(text))
		}
		if err := cmp.Or(context.Cause(ctx), globalcomm.Send(ctx, world, numbered(n), 1, 0)); err != nil {
			return err
		}
	}
	return nil
}

func receiveNumbered(ctx context.Context, world *globalcomm.Comm, then func([]byte) error) error {
	buf := make([]byte, longestNumbered)
	for n := range numberedMessages + 1 {
		if n%numbersPerReport == 0 {
			fmt.Printf("%d arrived\n", n)
		}
		status, err := globalcomm.Recv(ctx, world, buf, 1-world.Rank(), 0)
		if err != nil {
			return err
		}
		message := buf[:status.Count]
		if !bytes.Equal(message, numbered(n)) {
			return fmt.Errorf("in place of message %d came %d bytes that begin %.8x", n, len(message), message)
		}
		if err := then(message); err != nil {
			return err
		}
	}
	return nil
}
