package codec

import "time"

// A pace is what each method costs on some kind of data, in seconds a byte.
type pace [numMethods]float32

// typicalPace stands until a method has been timed.
var typicalPace = pace{methodBytes: 1.5e-9, methodPlanes: 1.5e-9, methodSpatial: 1.5e-9, methodZstd: 3e-9, methodTemporal: 1.5e-9}

// setupBytes expresses a method's fixed cost, mostly in building code tables, as extra bytes.
const setupBytes = 2048

func (p *pace) seconds(m method, size int) float64 { return float64(p[m]) * float64(size+setupBytes) }

// observe believes a faster time at once and a slower one by degrees, since a
// goroutine that lost its core for a while says nothing about the method. A
// clock that stood still, as a virtual one does, says nothing either.
func (p *pace) observe(m method, size int, took time.Duration) {
	if took > 0 {
		p[m] = min(float32(took.Seconds())/float32(size+setupBytes), 1.25*p[m])
	}
}

// An allowance is the time, in seconds, that may go on contests between methods
// and on history that has yet to pay. It is fed by what compression gains, and by
// a small share of the link's time, so that trials never quite cease.
type allowance float64

const (
	fullAllowance = 5e-3
	trialShare    = 0.02
)

// settle enters a block of size bytes that took cost seconds and went as sent bytes.
func (a *allowance) settle(size, sent int, cost, linkRate float64) {
	gain := (trialShare*float64(size)+float64(size-sent))/linkRate - cost
	*a = max(min(*a+allowance(gain), fullAllowance), -fullAllowance)
}
