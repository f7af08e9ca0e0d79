package emulate

import "time"

// An alarm wakes one goroutine at a time that others may change.
type alarm interface {
	// set replaces the alarm's time. The zero time turns it off.
	set(time.Time)
	// wait returns once the alarm's time has come, and now and then before.
	wait()
	close()
}

// A timerAlarm follows virtual time under testing/synctest. In real time it may
// be a millisecond late, since an idle Go runtime sleeps in whole milliseconds.
type timerAlarm struct {
	timer *time.Timer
	now   chan struct{} // quicker than a timer that is already due
}

func newTimerAlarm() timerAlarm {
	return timerAlarm{timer: time.NewTimer(0), now: make(chan struct{}, 1)}
}

func (a timerAlarm) set(t time.Time) {
	if t.IsZero() {
		a.timer.Stop()
	} else if left := time.Until(t); left > 0 {
		a.timer.Reset(left)
	} else {
		select {
		case a.now <- struct{}{}:
		default:
		}
	}
}

func (a timerAlarm) wait() {
	select {
	case <-a.timer.C:
	case <-a.now:
	}
}

func (a timerAlarm) close() { a.timer.Stop() }
