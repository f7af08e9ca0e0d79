package relay

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// piecesOf queues records on channel 1 and cuts them all into pieces of at most limit bytes.
func piecesOf(records []Record, limit int) (pieces [][]byte) {
	l := New(Config{})
	channel := l.Channel(1)
	for _, r := range records {
		channel.Send(r)
	}
	var q queue
	q.add(l.inbox.mail.records, l.inbox.mail.bytes, 1)
	for !q.empty() {
		frame := q.cut(pieceSpec{number: uint64(len(pieces) + 1), floor: 1, limit: limit, fresh: q.fresh.size > 0, compress: true})
		pieces = append(pieces, frame.bytes[frameHeader:])
	}
	return pieces
}

func TestPiecesInAnyOrderGiveEachFlowInOrder(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var records []Record
		want := map[uint64][]string{}
		for n := range 60 {
			r := Record{Flow: random.Uint64N(4), Header: []byte{byte(n)}, Data: make([]byte, random.IntN(1<<random.IntN(14)))}
			for i := range r.Data {
				r.Data[i] = byte(random.IntN(1 + n*n%256))
			}
			records, want[r.Flow] = append(records, r), append(want[r.Flow], string(r.Header)+string(r.Data))
		}
		limit := minPiece + random.IntN(4000)
		pieces := piecesOf(records, limit)
		pieces = append(pieces, pieces[:len(pieces)/2]...)
		random.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })

		r, got := newReceiver(), map[uint64][]string{}
		r.handle(1, func(flow uint64, header, data []byte) { got[flow] = append(got[flow], string(header)+string(data)) })
		for _, p := range pieces {
			if _, _, err := r.take(p); err != nil || len(p) > limit {
				t.Fatalf("seed %d: a piece of %d bytes, of at most %d: %v", seed, len(p), limit, err)
			}
		}
		for flow := range want {
			if !slices.Equal(got[flow], want[flow]) {
				t.Fatalf("seed %d: flow %d differs", seed, flow)
			}
		}
		if len(r.parked) > 0 || len(r.above) > 0 || r.parkedBytes != 0 {
			t.Fatalf("seed %d: the receiver kept state", seed)
		}
	}
}

func TestAMissingPieceStallsOnlyItsFlow(t *testing.T) {
	noise := make([]byte, 3*minPiece)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	pieces := piecesOf([]Record{{Flow: 1, Data: noise}, {Flow: 2, Data: noise}}, minPiece)
	r := newReceiver()
	var flows []uint64
	r.handle(1, func(flow uint64, _, _ []byte) { flows = append(flows, flow) })
	for _, p := range append(pieces[1:], pieces[0]) {
		if _, _, err := r.take(p); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(flows, []uint64{2, 1}) {
		t.Errorf("flows arrived as %v", flows)
	}
}

func TestAckRoundTrip(t *testing.T) {
	sent := ack{floor: 7, lanesWanted: 16, arrivals: []arrival{{9, time.Hour}, {3, time.Hour - time.Microsecond}}}
	var got ack
	if err := got.merge(sent.append(nil)); err != nil || got.floor != 7 || got.lanesWanted != 16 || !slices.Equal(got.arrivals, sent.arrivals) {
		t.Errorf("got %+v, %v", got, err)
	}
}

// FuzzLane feeds a link whatever a lane might carry after its hello.
func FuzzLane(f *testing.F) {
	var stream []byte
	for _, p := range piecesOf([]Record{{Data: bytes.Repeat([]byte("farspan "), 500)}, {Flow: 5, Header: []byte{1}}}, minPiece) {
		stream = append(stream, newFrame(framePiece, p).bytes...)
	}
	f.Add(stream)
	f.Add(newFrame(frameAck, (&ack{floor: 1, arrivals: []arrival{{1, time.Second}}}).append(nil)).bytes)
	f.Add(append(hello{carrier: QUIC, mine: 1}.frame(), newFrame(frameBye, []byte("bye")).bytes...))
	f.Fuzz(func(t *testing.T, stream []byte) {
		_, _ = readHello(bufio.NewReader(bytes.NewReader(stream)))
		l := New(Config{})
		l.Handle(1, func(_ uint64, header, data []byte) {
			if len(header) > MaxHeader || len(data) > maxEncoded {
				t.Errorf("a record of %d + %d bytes", len(header), len(data))
			}
		})
		err := l.readLoop(&lane{in: bufio.NewReader(bytes.NewReader(stream))})
		_, closed := errors.AsType[*ClosedError](err)
		if !closed && !errors.Is(err, ErrMalformed) && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("reading: %v", err)
		}
		if err := newSender(l).readMail(); err != nil && !errors.Is(err, ErrMalformed) {
			t.Errorf("acting on acks: %v", err)
		}
	})
}
