package report

import (
	"image/png"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func example() *Report {
	return &Report{Machine: "a laptop", Rows: []Row{
		{Table: "Times", Name: "barrier", LowerIsBetter: true, ChartLabel: "barrier", Figures: []Figure{
			{"on", Farspan, 20, ""}, {"off", Farspan, 25, ""}, {"MPI", Peer, 100, "eager"}}},
		{Table: "Rates", Name: "clean", ChartLabel: "clean", Figures: []Figure{
			{"ours", Farspan, 450, ""}, {"drops", Detail, 3, ""}, {"TCP", Peer, 900, ""}}},
		{Table: "Rates", Name: "dead", ChartLabel: "dead", Figures: []Figure{{"ours", Farspan, 1.5, ""}, {"TCP", Peer, 0, ""}}},
		{Table: "Times", Name: "alone", Figures: []Figure{{"on", Farspan, 9.999, ""}}},
	}}
}

func TestMarkdown(t *testing.T) {
	const want = `
### Times

| | on | off | MPI | against MPI |
|---|--:|--:|--:|--:|
| barrier | 20.0 | 25.0 | 100 (eager) | 5.00×, 4.00× |
| alone | 10.0 |  |  |  |

### Rates

| | ours | drops | TCP | against TCP |
|---|--:|--:|--:|--:|
| clean | 450 | 3.00 | 900 | 0.50× |
| dead | 1.50 |  | 0.00 | ∞× |
`
	if _, got, _ := strings.Cut(example().Markdown(), "\n"); got != want {
		t.Errorf("got:%s\nwant:%s", got, want)
	}
}

func TestChartShowsWinsRightAndLossesLeft(t *testing.T) {
	c := example().dotChart()
	if len(c.lines) != 2 || c.dots["MPI"][0].X != math.Log2(5) || c.dots["TCP"][0].X != -1 {
		t.Errorf("got %+v", c)
	}
}

func save(t *testing.T, r *Report, dir string) string {
	t.Helper()
	if err := r.Save(dir); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "results.json")
}

func TestChartIsOfTheLatestResults(t *testing.T) {
	dir := t.TempDir()
	save(t, example(), dir)
	chart, err := os.Open(filepath.Join(dir, "chart.png"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = chart.Close() }()
	if _, err := png.DecodeConfig(chart); err != nil {
		t.Error(err)
	}
	save(t, &Report{Rows: example().Rows[3:]}, dir)
	if _, err := os.Stat(chart.Name()); err == nil {
		t.Error("the chart of other results is still there")
	}
}

func TestMerge(t *testing.T) {
	again := Row{Table: "Times", Name: "alone", Figures: []Figure{{"on", Farspan, 7, ""}}}
	first := save(t, &Report{Machine: "a laptop", Rows: example().Rows[3:]}, t.TempDir())
	second := save(t, &Report{Machine: "a laptop", Rows: []Row{{Table: "Rates", Name: "alone"}, again}}, t.TempDir())
	got, err := Merge(first, second)
	if want := []Row{again, {Table: "Rates", Name: "alone"}}; err != nil || !reflect.DeepEqual(got.Rows, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	foreign := save(t, &Report{Machine: "a server", Rows: []Row{again}}, t.TempDir())
	if _, err := Merge(first, foreign); err == nil || !strings.Contains(err.Error(), "another machine") {
		t.Errorf("results of two machines: %v", err)
	}
}
