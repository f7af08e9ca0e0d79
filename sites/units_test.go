package sites

import (
	"testing"
	"time"
)

func TestRate(t *testing.T) {
	for want, spellings := range map[Rate][]string{
		800e3: {
			"6.4Mbit/s", "6.4 Mbps", "800 kB/s", "6.4 MBit/s", "6.4 mbit/s", "6.4Mb/s", "6400 kbps", "6400 Kb/s", "800KB/s",
			"0.8 MBps", ".8 Mbytes/sec", "6.4mbit", "6.4e6 bit/s", "6_400_000 bps", " 6.4 Mbit / s ", "800 KB/S",
		},
		1 << 20: {"1 MiB/s", "8 Mibit/s"},
		0:       {"0", "0 Mbit/s"},
	} {
		for _, text := range spellings {
			var got Rate
			if err := got.Set(text); err != nil || got != want {
				t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
			}
		}
	}
	for text, want := range map[string]string{
		"6.4":        `write "6.4 Mbit/s" or "6.4 MB/s"`,
		"10 gb/s":    `write "10 Gbit/s" or "10 GB/s"`,
		"10 mbps":    "bits or bytes",
		"10 MBPS":    "bits or bytes",
		"10 kb/s":    `write "10 kbit/s" or "10 kB/s"`,
		"10 MB":      "not a rate",
		"10G":        "not a rate",
		"10 MB/min":  "not a rate",
		"6,4 Mbit/s": "has a comma",
		"1 000 MB/s": "not a value",
		"-1 MB/s":    "negative",
		"NaN MB/s":   "not a value",
		"":           "not a value",
		"1e400 B/s":  "too large",
		"2 PB/s":     "not between",
		"0.1 bit/s":  "not between",
	} {
		wantError(t, new(Rate).Set(text), want)
	}
}

func TestSize(t *testing.T) {
	for text, want := range map[string]Size{"1MB": 1e6, "8 Mbit": 1e6, "1.5 KiB": 1536, "64GiB": 64 << 30, "12 bytes": 12, "0": 0} {
		var got Size
		if err := got.Set(text); err != nil || got != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"64": "has no unit", "64G": "not a size", "1 Mb": `write "1 MB" or "1 Mbit"`, "1 MB/s": "not a size",
		"1 bit": "not between", "1e30 B": "not between",
	} {
		wantError(t, new(Size).Set(text), want)
	}
}

func TestDuration(t *testing.T) {
	for want, spellings := range map[time.Duration][]string{
		20 * time.Millisecond: {"20ms", "20 ms", "0.02 s", "2e4 µs", "20000 μs", "20 msec", "20MS"},
		90 * time.Minute:      {"1h30m", "90 min", "1.5 hours", "5400 seconds"},
		0:                     {"0", "0.0"},
	} {
		for _, text := range spellings {
			if got, err := ParseDuration(text); err != nil || got != want {
				t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
			}
		}
	}
	for text, want := range map[string]string{"20": "has no unit", "-20ms": "negative", "3 weeks": "not a time", "1e30 s": "too long"} {
		_, err := ParseDuration(text)
		wantError(t, err, want)
	}
}

func TestStrings(t *testing.T) {
	for want, got := range map[string]string{
		"6.4 Mbit/s": Rate(800e3).String(),
		"1 Gbit/s":   Rate(124.9999e6).String(),
		"999 B":      Size(999).String(),
		"1.049 MB":   Size(1 << 20).String(),
		"0":          Size(0).String(),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
