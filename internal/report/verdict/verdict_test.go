package verdict_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/report/sketch"
	"github.com/farspan-hpc/farspan/internal/report/verdict"
)

type (
	sites  = []record.Site
	worths = []verdict.Worth
)

var (
	site, marked, link, run = sketch.Site, sketch.Marked, sketch.Link, sketch.Run

	unrated = record.Link{From: "a", To: "b", Bytes: 5e6, WireBytes: 5e6}
)

const (
	yes, no, little = verdict.Yes, verdict.No, verdict.Little
	first, source   = verdict.BalanceFirst, verdict.Source
	later, unknown  = verdict.OnceBalanced, verdict.Unknown
)

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name    string
		run     *record.Record
		cause   verdict.Cause
		seconds float64 // spent on it, worked out by hand
		says    string
		worth   worths
		another verdict.Worth
	}{
		{"balanced", run(sites{site("a", "#########+"), site("b", "#########+")}, link("a", "b", 0.1)),
			verdict.Processors, 9.5, "well balanced", worths{yes, yes}, yes},
		{"one rank", run(sites{site("a", "####")}),
			verdict.Processors, 4, "bound by its processors", worths{unknown}, yes},
		{"a full link that computing hides", run(sites{site("a", "##########"), site("b", "##########")}, link("a", "b", 9)),
			verdict.Processors, 10, "would soon limit", worths{yes, yes}, yes},

		{"speeds of 1, 2 and 4", run(sites{site("a", "########"), site("b", "####...."), site("c", "##......")}, link("a", "b", 0.1)),
			verdict.UnequalSites, 8 - 24.0/7, "wait for a", worths{later, yes, yes}, first},
		{"a late site, at every step", run(sites{site("a", "++++++++"), site("b", "########")}, link("a", "b", 0.1)),
			verdict.UnequalSites, 8 - 16.0/3, "wait for b", worths{yes, later}, first},
		{"a late site, beside traffic that it hides", run(sites{site("a", "++++++++"), site("b", "########")}, link("a", "b", 4), link("b", "a", 4)),
			verdict.UnequalSites, 8 - 16.0/3, "no faster link", worths{yes, later}, first},
		{"marks tell a small share from a fast site", run(sites{marked(site("a", "#########"), 90, 0, 9), marked(site("b", "#........"), 10, 0, 1)}),
			verdict.UnequalSites, 4, "did 90% of the work, but has 50%", worths{later, later}, first},

		{"a stream", run(sites{site("a", "----------"), site("b", "----------")}, link("a", "b", 8.5)),
			verdict.Bandwidth, 9, "from a to b", worths{source, no}, no},
		{"a site that its link starves", run(sites{marked(site("a", "##########"), 2, 0, 10), marked(site("b", "++++++++++"), 1, 0, 10)}, link("a", "b", 9)),
			verdict.Bandwidth, 2.5, "9 MB after compression", worths{source, yes}, yes},
		{"a site that its link leaves almost idle", run(sites{marked(site("a", "##########"), 10, 0, 10), marked(site("b", "----------"), 1, 0, 10)}, link("a", "b", 7)),
			verdict.Bandwidth, 11/(1+1.0/8) - 5.5, "from a to b", worths{source, yes}, little},
		{"a figure that is too low", run(sites{site("a", "----"), site("b", "----")}, link("a", "b", 40)),
			verdict.Bandwidth, 3.6, "too low", worths{source, no}, no},
		{"an empty link", run(sites{site("a", "----------"), site("b", "----------")}, link("a", "b", 0.5)),
			verdict.Latency, 8.5, "425 crossings", worths{source, no}, no},
		{"a link without figures", run(sites{site("a", "----------"), site("b", "----------")}, unrated),
			verdict.WideArea, 9, "4 Mbit/s", worths{source, no}, no},
		{"links that may have sent in turn", run(sites{site("a", "----------"), site("b", "----------")}, link("a", "b", 4.2), link("b", "a", 4.2)),
			verdict.WideArea, 4.8, "together for 8.4 s", worths{no, no}, no},
		{"one slow link of three", run(sites{site("a", "++++++++"), site("b", "++++++++"), site("c", "++++++++")},
			link("a", "b", 0.1), link("a", "c", 4), link("b", "c", 4)),
			verdict.Bandwidth, 4, "from a to c", worths{yes, yes, no}, little},
		{"sites in turn", run(sites{site("a", "##..##.."), site("b", "+.##..##")}, link("a", "b", 0.01)),
			verdict.Turns, 3.49, "take turns", worths{little, no}, little},

		{"a late rank", run(sites{site("a", "++++++++ ++++++++"), site("b", "++++++++ ######## ++++++++ ++++++++")}),
			verdict.UnequalRanks, 3, "rank 3", nil, little},
		{"messages within the only site", run(sites{site("a", "====== ======")}),
			verdict.InSite, 3, "within a", worths{unknown}, little},

		{"one rank reads the input", run(sites{site("a", "########## ......####"), site("b", "......#### ......####")}),
			verdict.Serial, 6, "serial part at a", nil, no},
		{"a site of one rank reads the input", run(sites{site("a", "......####"), site("b", "##########")}),
			verdict.Serial, 6, "serial part at b", nil, no},
		{"a site sums up after the marked work", run(sites{marked(site("a", "##########"), 1, 0, 4), marked(site("b", "####"), 1, 0, 4)}),
			verdict.Serial, 6, "cannot exceed 1.67", nil, no},

		{"no time at all", run(sites{site("a", ""), site("b", "")}),
			verdict.TooShort, 0, "too short", worths{unknown, unknown}, unknown},
	} {
		t.Run(c.name, func(t *testing.T) {
			v := verdict.Of(c.run)
			var seconds float64
			for _, part := range v.Budget {
				if part.Cause == c.cause {
					seconds = part.Seconds
				}
			}
			if v.Bottleneck != c.cause || math.Abs(seconds-c.seconds) > 0.05 {
				t.Errorf("the verdict is %s, from %v; want %s, of %.2f s", v.Bottleneck, v.Budget, c.cause, c.seconds)
			}
			if text := v.Headline + strings.Join(v.Evidence, " "); !strings.Contains(text, c.says) {
				t.Errorf("%q is not in %q", c.says, text)
			}
			if v.Tune != (c.cause == verdict.UnequalSites) {
				t.Errorf("tuning is advised: %v", v.Tune)
			}
			if c.worth != nil && !slices.EqualFunc(v.Sites, c.worth, func(s verdict.Site, w verdict.Worth) bool { return s.Worth == w }) {
				t.Errorf("the sites are %v; want %v", v.Sites, c.worth)
			}
			if v.Another.Worth != c.another {
				t.Errorf("another site: %v; want %s", v.Another, c.another)
			}
		})
	}
}

func TestUnmarkedWorkIsTakenToBeSplitEvenly(t *testing.T) {
	r := run(sites{site("a", "######"), site("b", "##....")})
	r.Sites[1].Speed = 4
	if b := verdict.Of(r).Sites[1]; b.Predicted != 0.8 || b.Actual != 0.5 || math.Abs(b.Balanced-0.75) > 1e-9 {
		t.Errorf("b is %+v", b)
	}
}

func TestRanksThatThePlanLeftOutAreNotImbalance(t *testing.T) {
	r := run(sites{marked(site("a", "######"), 1, 0, 6), marked(site("b", "###### ...... ......"), 1, 0, 6)})
	r.Sites[1].Work.Times = record.Times{Compute: 6}
	r.Sites[1].Ranks[0].Work = r.Sites[1].Work
	if v := verdict.Of(r); v.Bottleneck != verdict.Processors {
		t.Errorf("the verdict is %s, from %v", v.Bottleneck, v.Budget)
	}
}

func TestSampleKeepsTheTimeOfStepsThatDoNotLineUp(t *testing.T) {
	timeline := record.Timeline{Step: 2, Steps: []record.Times{{Compute: 2}, {WideWait: 1}}} // the last is cut short
	got := verdict.Sample(timeline, 3, 2)
	if want := (record.Times{Compute: 1.0 / 3, WideWait: 2.0 / 3}); got[0].Compute != 1 || math.Abs(got[1].Compute-want.Compute)+math.Abs(got[1].WideWait-want.WideWait) > 1e-9 {
		t.Errorf("got %v", got)
	}
}

func TestAnyRunsBudgetAddsUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := range 300 {
		var all sites
		var links []record.Link
		for i := range 1 + random.IntN(4) {
			lines := make([]string, 1+random.IntN(3))
			for rank := range lines {
				for range random.IntN(8) {
					lines[rank] += string("##s.+-="[random.IntN(7)])
				}
			}
			s := site(fmt.Sprint(i), strings.Join(lines, " "))
			if n%2 == 0 {
				s = marked(s, float64(random.IntN(3)), 0, random.IntN(1+len(s.Timeline.Steps)))
			}
			if all = append(all, s); i > 0 {
				links = append(links, link("0", s.Name, float64(random.IntN(8))))
			}
		}
		v := verdict.Of(run(all, links...))
		var total float64
		for _, part := range v.Budget {
			total += part.Seconds
		}
		if _, err := json.Marshal(v); err != nil || math.Abs(total-v.Seconds) > 1e-6 || v.Headline == "" || v.Advice == "" {
			t.Fatalf("run %d: %v, with parts of %v s in all: %+v", n, err, total, v)
		}
	}
}
