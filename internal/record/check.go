package record

import (
	"cmp"
	"errors"
	"fmt"
)

// What no run exceeds. Sums and products of such numbers stay finite.
const (
	maxSites   = 256
	maxRanks   = 1 << 20
	maxSteps   = 4096
	maxName    = 256 // bytes
	maxSeconds = 1e10
	maxAmount  = 1e40
	maxTraffic = 1 << 62
)

func (r *Record) check() error {
	if len(r.Sites) == 0 {
		return errors.New("it has no sites")
	}
	if err := cmp.Or(short("job", r.Job), within("seconds", r.Seconds, maxSeconds)); err != nil {
		return err
	}
	if _, err := r.Started.MarshalJSON(); err != nil {
		return fmt.Errorf("started: %w", err)
	}
	known := map[string]bool{}
	for i, s := range r.Sites {
		if s.Name == "" || len(s.Name) > maxName {
			return fmt.Errorf("site %d needs a name of 1 to %d bytes", i+1, maxName)
		}
		if known[s.Name] {
			return fmt.Errorf("site %q is there twice", s.Name)
		}
		known[s.Name] = true
		if err := s.check(); err != nil {
			return fmt.Errorf("site %q: %w", s.Name, err)
		}
	}
	seen := map[[2]string]bool{}
	for _, l := range r.Links {
		err := l.check(known)
		if seen[[2]string{l.From, l.To}] {
			err = errors.New("it is there twice")
		}
		if err != nil {
			return fmt.Errorf("the link from %.256q to %.256q: %w", l.From, l.To, err)
		}
		seen[[2]string{l.From, l.To}] = true
	}
	return nil
}

func (s Site) check() error {
	switch {
	case s.Speed < 1/maxAmount:
		return fmt.Errorf("speed is %v, but must be above 0", s.Speed)
	case len(s.Ranks) == 0:
		return errors.New("it has no ranks")
	case s.RankCount < len(s.Ranks) || s.RankCount > maxRanks:
		return fmt.Errorf("rank_count is %d, outside %d to %d", s.RankCount, len(s.Ranks), maxRanks)
	}
	for i, rank := range s.Ranks {
		err := rank.check()
		if i > 0 && rank.Rank <= s.Ranks[i-1].Rank {
			err = errors.New("it is there twice, or out of order")
		}
		if err != nil {
			return fmt.Errorf("rank %d: %w", rank.Rank, err)
		}
	}
	return cmp.Or(within("speed", s.Speed, maxAmount), s.Times.check(), within("finish_s", s.Finish, maxSeconds),
		s.Work.check(), within("joules", s.Energy.Joules, maxAmount), s.Timeline.check())
}

func (r Rank) check() error {
	return cmp.Or(within("its number", float64(r.Rank), maxRanks-1), r.Times.check(), within("finish_s", r.Finish, maxSeconds), r.Work.check())
}

func (t Times) check() error {
	return cmp.Or(within("compute_s", t.Compute, maxSeconds),
		within("site_wait_s", t.SiteWait, maxSeconds), within("wide_wait_s", t.WideWait, maxSeconds))
}

func (w Work) check() error {
	if w.End < w.Start {
		return fmt.Errorf("its work ends at %v s, before it starts", w.End)
	}
	return cmp.Or(short("unit", w.Unit), within("planned", w.Planned, maxAmount), within("done", w.Done, maxAmount),
		within("start_s", w.Start, maxSeconds), within("end_s", w.End, maxSeconds),
		within("predicted_s", w.Predicted, maxSeconds), w.Times.check())
}

func (t Timeline) check() error {
	if len(t.Steps) > maxSteps {
		return fmt.Errorf("its timeline has %d steps, over the limit of %d", len(t.Steps), maxSteps)
	}
	if len(t.Steps) > 0 && t.Step < 1e-9 {
		return fmt.Errorf("its timeline has steps of %v s", t.Step)
	}
	for i, step := range t.Steps {
		if err := step.check(); err != nil {
			return fmt.Errorf("step %d of its timeline: %w", i+1, err)
		}
	}
	return within("step_s", t.Step, maxSeconds)
}

func (l Link) check(known map[string]bool) error {
	if !known[l.From] || !known[l.To] || l.From == l.To {
		return errors.New("it does not join two of the record's sites")
	}
	return cmp.Or(within("bytes", float64(l.Bytes), maxTraffic), within("wire_bytes", float64(l.WireBytes), maxTraffic),
		within("latency_s", l.Latency, maxSeconds), within("bytes_per_s", l.BytesPerSecond, maxAmount))
}

func within(key string, value, most float64) error {
	if value < 0 || value > most {
		return fmt.Errorf("%s is %v, outside 0 to %v", key, value, most)
	}
	return nil
}

func short(key, text string) error {
	if len(text) > maxName {
		return fmt.Errorf("%s has over %d bytes", key, maxName)
	}
	return nil
}
