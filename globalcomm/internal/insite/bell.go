package insite

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A bell is the Bell of a rank whose transfers advance by themselves. Unlike a sync.Cond it can be waited
// for together with a context, and ringing it costs no lock while nobody sleeps.
type bell struct {
	rings    atomic.Uint64
	sleeping atomic.Int32

	mu       sync.Mutex
	sleepers []chan struct{}
	spare    []chan struct{}
}

func (b *bell) Rings() uint64 { return b.rings.Load() }

func (b *bell) Ring() {
	b.rings.Add(1)
	if b.sleeping.Load() == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, wake := range b.sleepers {
		wake <- struct{}{}
	}
	b.sleepers = b.sleepers[:0]
	b.sleeping.Store(0)
}

func (b *bell) Sleep(heard uint64, _ int, cancelled <-chan struct{}) {
	wake := b.lieDown()
	if b.rings.Load() == heard {
		select {
		case <-wake:
		case <-cancelled:
		}
	}
	b.getUp(wake)
}

func (b *bell) lieDown() (wake chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if last := len(b.spare) - 1; last >= 0 {
		wake, b.spare = b.spare[last], b.spare[:last]
	} else {
		wake = make(chan struct{}, 1)
	}
	b.sleepers = append(b.sleepers, wake)
	b.sleeping.Add(1)
	return wake
}

func (b *bell) getUp(wake chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.Index(b.sleepers, wake); i >= 0 {
		b.sleepers = slices.Delete(b.sleepers, i, i+1)
		b.sleeping.Add(-1)
	}
	if len(wake) > 0 {
		<-wake
	}
	b.spare = append(b.spare, wake)
}
