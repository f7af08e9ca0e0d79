package meter

import (
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// marks add up the stretches of work that a rank's program has marked.
type marks struct {
	any           bool
	open          int32
	planned, done float64
	predicted     float64 // seconds
	start, end    time.Duration
	spent         spent // while any was open
}

// maxPredicted is in seconds, and longer than any run.
const maxPredicted = 1e9

// StartWork opens a stretch.
func (m *Meter) StartWork(unit string, planned float64, predicted time.Duration) {
	now := m.lock()
	defer m.ledger.Unlock()
	if !m.running {
		return
	}
	m.advance(now, Either)
	k := &m.marks
	if !k.any {
		k.any, k.start = true, now
	}
	if m.ledger.unit == "" {
		m.ledger.unit = strings.ToValidUTF8(unit[:min(len(unit), wire.MaxUnit)], "")
	}
	k.open++
	k.planned, k.predicted = plus(k.planned, planned), min(plus(k.predicted, predicted.Seconds()), maxPredicted)
}

// FinishWork closes one.
func (m *Meter) FinishWork(done float64) {
	now := m.lock()
	defer m.ledger.Unlock()
	if !m.running {
		return
	}
	m.advance(now, Either)
	m.marks.open--
	m.marks.done, m.marks.end = plus(m.marks.done, done), now
}

// plus leaves out an amount that makes no sense, rather than lose the run's record to it.
func plus(sum, amount float64) float64 {
	if amount > 0 && sum+amount <= wire.MaxQuantity {
		return sum + amount
	}
	return sum
}

// work is for a rank that has finished.
func (k marks) work(finish time.Duration) wire.Work {
	if !k.any {
		return wire.Work{}
	}
	if k.open > 0 {
		k.end = finish
	}
	w := wire.Work{Ranks: 1, Planned: k.planned, Done: k.done, Start: k.start.Seconds(), End: k.end.Seconds(), Predicted: k.predicted}
	if w.Spent = k.spent.seconds(); k.done > 0 {
		w.Workers = 1
	}
	return w
}
