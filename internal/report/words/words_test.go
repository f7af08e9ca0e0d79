package words

import (
	"strings"
	"testing"
)

func TestWords(t *testing.T) {
	for _, c := range [][2]string{
		{Name("jülich"), "jülich"},
		{Name("a\x1b[2J\u202eb"), `"a\x1b[2J\u202eb"`},
		{Name(strings.Repeat("é", 200)), strings.Repeat("é", 64) + "…"},
		{Seconds(0), "0 s"},
		{Seconds(0.0009999), "1 ms"},
		{Seconds(0.99999), "1 s"},
		{Seconds(12.345), "12.3 s"},
		{Seconds(5400), "90 min"},
		{Seconds(14012), "3.89 h"},
		{Percent(0), "0%"},
		{Percent(0.0001), "<0.1%"},
		{Percent(0.0999), "10%"},
		{Count(1, "rank"), "1 rank"},
		{Count(1<<20, "rank"), "1,048,576 ranks"},
		{Joules(7.2e6), "2 kWh"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
