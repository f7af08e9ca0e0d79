//go:build !race

package relay

import (
	"math/rand/v2"
	"testing"
)

// The race detector makes pools drop things at random, so this runs without it.
func TestSteadyPathAllocatesNothing(t *testing.T) {
	l, r := New(Config{}), newReceiver()
	channel, delivered := l.Channel(1), 0
	r.handle(1, func(uint64, []byte, []byte) { delivered++ })
	header, data := []byte{1, 2, 3}, make([]byte, MaxData)
	random := rand.NewChaCha8([32]byte{})
	var (
		m      mail
		q      queue
		number uint64
	)
	const runs, flows = 100, 64
	allocations := testing.AllocsPerRun(runs, func() {
		_, _ = random.Read(data)
		for flow := range uint64(flows) {
			channel.Send(Record{Flow: flow, Header: header, Data: data[:64]})
		}
		channel.Send(Record{Header: header, Data: data})
		l.inbox.collect(&m)
		q.add(m.records, m.bytes, number+1)
		for !q.empty() {
			number++
			frame := q.cut(pieceSpec{number: number, floor: number, limit: laneBurst, fresh: q.fresh.size > 0, compress: true})
			if _, _, err := r.take(frame.bytes[frameHeader:]); err != nil {
				t.Fatal(err)
			}
			frame.release()
		}
	})
	if allocations > 0 || delivered != (runs+1)*(flows+1) {
		t.Errorf("%v allocations a round, and %d records delivered", allocations, delivered)
	}
}
