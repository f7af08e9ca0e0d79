package sites

import (
	"strings"
	"testing"
)

func TestEveryPairNeedsAWayToMeet(t *testing.T) {
	const hidden = "[[site]]\nname = 'a'\n[[site]]\nname = 'hub'\naddress = 'hub.example:443'\nlisten = ':7447'\n[[site]]\nname = 'b'\n"
	for keys, want := range map[string]struct{ meetingPoint, missing string }{
		"":                      {"", "no address for a, b"},
		"exit = 'login1:7447'":  {"", "no address for a, b"},
		"tunnel = true":         {},
		"via = 'hub'":           {"hub.example:443", ""},
		"via = '[fd00::1]:443'": {"[fd00::1]:443", ""},
		"via = 'a'":             {"", "b is met via a, which has no address"},
	} {
		f := mustParse(t, hidden+keys)
		if got := f.MeetingPoint(f.Sites[2]); got != want.meetingPoint {
			t.Errorf("%s: met at %q, want %q", keys, got, want.meetingPoint)
		}
		var missing string
		for _, m := range f.Missing() {
			if !strings.HasPrefix(m, "no key") {
				missing += m
			}
		}
		if !strings.HasPrefix(missing, want.missing) || want.missing == "" && missing != "" {
			t.Errorf("%s: lacks %q, want %q", keys, missing, want.missing)
		}
	}
}
