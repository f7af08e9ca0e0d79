package report

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/report/sketch"
	"github.com/farspan-hpc/farspan/internal/report/verdict"
)

func pageOf(t testing.TB, r *record.Record, tuneCommand string) string {
	var page strings.Builder
	if err := Write(&page, r, verdict.Of(r), tuneCommand); err != nil {
		t.Fatal(err)
	}
	for _, nonsense := range []string{"NaN", "Inf", "ZgotmplZ", "%!"} {
		if strings.Contains(page.String(), nonsense) {
			t.Errorf("the page holds %q", nonsense)
		}
	}
	return page.String()
}

// largestRun has 256 sites of 4096 ranks, of which it lists some. Site 200 is late.
func largestRun(listed int) *record.Record {
	var sites []record.Site
	var links []record.Link
	for i := range 256 {
		line := strings.Repeat("#+-=", 64)
		if i == 200 {
			line = strings.Repeat("#", len(line))
		}
		s := sketch.Site(fmt.Sprint("site-", i), line)
		s.Ranks, s.RankCount = slices.Repeat(s.Ranks, listed), 4096
		for _, other := range sites[:min(i, listed)] {
			links = append(links, sketch.Link(s.Name, other.Name, 1), sketch.Link(other.Name, s.Name, 1))
		}
		sites = append(sites, s)
	}
	return sketch.Run(sites, links...)
}

func TestTheLargestRunMakesASmallPageThatShowsItsLateSite(t *testing.T) {
	page := pageOf(t, largestRun(8), "")
	if len(page) > 250e3 {
		t.Errorf("the page has %d bytes", len(page))
	}
	_, timeline, _ := strings.Cut(page, `id="timeline"`)
	timeline, _, _ = strings.Cut(timeline, "</section>")
	_, every, _ := strings.Cut(page, `id="every"`)
	if !strings.Contains(timeline, "site-200") || !strings.Contains(timeline, "245 other sites") || !strings.Contains(page, "1,048,576 ranks") {
		t.Errorf("the timeline lacks the late site or the rest, or the page the number of ranks")
	}
	if n := strings.Count(every, ">site-"); n != 256 {
		t.Errorf("the full table has %d sites", n)
	}
}

func TestTheSiteOfALateRankKeepsItsRow(t *testing.T) {
	var sites []record.Site
	for i := range 40 {
		lines := "++++ ++++"
		if i == 20 {
			lines = "#### ...."
		}
		sites = append(sites, sketch.Site(fmt.Sprint("site-", i), lines))
	}
	if page := pageOf(t, sketch.Run(sites), ""); !strings.Contains(page, "4 s<small>rank 40<") {
		t.Error("the spread lacks rank 40")
	}
}

func BenchmarkLargestRun(b *testing.B) {
	r := largestRun(256)
	for b.Loop() {
		b.ReportMetric(float64(len(pageOf(b, r, ""))), "page-bytes")
	}
}

func TestRunsAtTheEdgesMakeAPage(t *testing.T) {
	for _, seconds := range []float64{0, 5e-324, 1e-5, 1, 1e10} {
		for _, lines := range []string{"", "#", ". s"} {
			r := sketch.Run([]record.Site{sketch.Site("a", lines), sketch.Site("b", "")}, record.Link{From: "a", To: "b", Bytes: 1})
			r.Seconds = seconds
			page := pageOf(t, r, "")
			if isPage, err := IsPage(strings.NewReader(page)); !isPage || err != nil {
				t.Errorf("a page is not recognised: %v", err)
			}
		}
	}
}

func TestEstimatedEnergyIsMarked(t *testing.T) {
	r := sketch.Run([]record.Site{sketch.Site("a", "##"), sketch.Site("b", "##"), sketch.Site("c", "##")})
	r.Sites[0].Energy, r.Sites[1].Energy = record.Energy{Joules: 500}, record.Energy{Joules: 3000, Estimated: true}
	page := pageOf(t, r, "")
	for _, want := range []string{"3.5 kJ in all, leaving out 1 site ", ">500 J<", ">250 W<td>measured", ">≈ 3 kJ<", `1,500 W<td><span class="tag">estimated`} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestAStackDrawsEachLayerOnThoseBelow(t *testing.T) {
	got := stackOf([]record.Times{{Compute: 1}, {Compute: 1}, {Compute: 0.25, SiteWait: 0.25, WideWait: 0.25}})
	want := stack{3, 100, "M0 100H0V0H2V75H3V100Z", "M0 100H0V0H2V50H3V100Z", "M0 100H0V0H2V25H3V100Z"}
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A page with hostile names must have, in a real browser, the very elements and attributes of one with plain names.
func TestNamesStayTextInChromium(t *testing.T) {
	pageWith := func(names []string) string {
		r := sketch.Run([]record.Site{
			sketch.Marked(sketch.Site(names[0], "########"), 1, 0, 8), sketch.Marked(sketch.Site(names[1], "##......"), 1, 0, 2),
		}, sketch.Link(names[0], names[1], 0.1))
		r.Job, r.Sites[0].Work.Unit, r.Sites[1].Work.Unit = names[2], names[3], names[3]
		r.Sites[0].Energy.Joules = 1
		return pageOf(t, r, names[4])
	}
	hostile := []string{
		`"'><img src=x onerror="document.write(1)">`,
		`</svg></table><script>document.write(2)</script>`,
		`</title><style>*{display:none}</style><!--`,
		`&lt;{{.Job}}<plaintext>`,
		`</pre><iframe srcdoc="x">`,
	}
	dom, console := openInChromium(t, pageWith(hostile))
	markup, text := readDOM(t, dom)
	if plain, _ := readDOM(t, strings.NewReader(pageWith([]string{"a", "b", "job", "rows", "tune"}))); !slices.Equal(markup, plain) {
		t.Errorf("the names changed the markup from\n%v\nto\n%v", plain, markup)
	}
	for _, name := range hostile {
		if !strings.Contains(text, name) {
			t.Errorf("%s is not in the page's text", name)
		}
	}
	if strings.Contains(console, ":CONSOLE") { // as when the policy blocks the page's own style, or SVG is malformed
		t.Errorf("the browser complains:\n%s", console)
	}
}

func openInChromium(t *testing.T, page string) (dom io.Reader, console string) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "page.html")
	if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server",
		"--user-data-dir=" + filepath.Join(dir, "profile"), "--enable-logging=stderr", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // or it refuses to start
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var out, log bytes.Buffer
	cmd := exec.CommandContext(ctx, chromium, append(args, "file://"+path)...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &log, time.Minute
	if err := cmd.Run(); err != nil {
		t.Fatalf("chromium: %v\n%s", err, &log)
	}
	return &out, log.String()
}

// readDOM returns a page's elements with their attributes, and its text.
func readDOM(t *testing.T, page io.Reader) (markup []string, text string) {
	root, err := html.Parse(page)
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			all.WriteString(node.Data)
		} else {
			markup = append(markup, fmt.Sprint(node.Data, node.Attr))
		}
	}
	return markup, all.String()
}
