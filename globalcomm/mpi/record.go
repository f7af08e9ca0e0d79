package mpi

import (
	"time"

	"github.com/farspan-hpc/farspan/globalcomm/internal/meter"
)

// This file says, for the run's record, what each kind of wait is for.

// Waited counts time that the program has spent in calls that the C layer kept within the site.
func (l *Layer) Waited(took time.Duration) { l.rank.Meter.Waited(meter.Site, took) }

func onSite() meter.Cause { return meter.Site }

func (nothing) awaits() meter.Cause          { return meter.Site }
func (*nativeOperation) awaits() meter.Cause { return meter.Site }
func (o coreOperation) awaits() meter.Cause  { return o.Awaits() }

func (b both) awaits() meter.Cause {
	if b.first.done() && !b.second.done() {
		return b.second.awaits()
	}
	return b.first.awaits()
}

// awaits may be called on nil, which stands for a native request.
func (t *task) awaits() meter.Cause {
	if !t.active() {
		return meter.Site
	}
	return t.op.awaits()
}

// awaits is for a batch that needs any one of its requests.
func (b *batch) awaits() meter.Cause {
	if b.over {
		return b.decisive.awaits()
	}
	var cause meter.Cause
	for i, t := range b.tasks {
		if t.active() || t == nil && b.list.At(i).Get() != mpi.RequestNull {
			cause |= t.awaits()
		}
	}
	return max(cause, meter.Site)
}

// awaitsAll is for one that needs them all, and so waits for each in turn.
func (b *batch) awaitsAll() meter.Cause {
	switch {
	case b.over:
	case b.settled < len(b.tasks):
		b.decisive = b.tasks[b.settled].op
	default:
		return meter.Site
	}
	return b.decisive.awaits()
}
