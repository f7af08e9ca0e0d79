//go:build !linux

package emulate

// newPreciseAlarm needs nothing special here: kqueue sleeps in nanoseconds.
func newPreciseAlarm() (alarm, error) { return newTimerAlarm(), nil }
