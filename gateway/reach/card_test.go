package reach

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/farspan-hpc/farspan/relay"
)

func FuzzCard(f *testing.F) {
	ours := card{relay.Version, []cardSite{{"a", "1"}, {"b", "2"}}}
	f.Add(must(json.Marshal(ours)))
	f.Add(must(json.Marshal(card{relay.Version, []cardSite{{"b", "2"}, {"a", "1"}, {"a", "1"}}})))
	f.Add(must(json.Marshal(card{relay.Version, []cardSite{{"\x1b[2J", ""}}})))
	f.Fuzz(func(t *testing.T, text []byte) {
		var theirs card
		if json.Unmarshal(text, &theirs) != nil {
			return
		}
		err, same := ours.disagreement(theirs), theirs.Version == ours.Version && slices.Equal(theirs.Sites, ours.Sites)
		if same != (err == nil) || err != nil && strings.ContainsFunc(err.Text, unicode.IsControl) {
			t.Errorf("got %q", err)
		}
	})
}
