package submit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"github.com/farspan-hpc/farspan/sites"
	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func writeFile(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// loadText loads a job file called f, in a new current folder whose site file has sites a and b.
func loadText(t *testing.T, text string) (*Job, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, name := range []string{"a", "b"} {
		must(sites.Enrol("sites.toml", name+".key", sites.Site{Name: name, Address: name + ".example:7447"}))
	}
	writeFile(t, "f", text)
	return Load("f")
}

func TestExampleShowsEveryKey(t *testing.T) {
	if job := must(Load("example.toml")); len(job.Parts) != 3 {
		t.Errorf("%d parts", len(job.Parts))
	}
	text := string(must(os.ReadFile("example.toml")))
	for _, key := range append(jobFields().Keys(), partFields().Keys()...) {
		if !strings.Contains(text, key+" = ") {
			t.Errorf("example.toml lacks %s", key)
		}
	}
}

func TestFirstReleasesFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	want := []Part{{
		Site: "manchester", SSH: "ssh://me@login1:2222", Folder: "~/runs/melt",
		Setup: "module load lammps\ncat > in.melt <<END\n  run 100\nEND", Command: "srun lmp -in in.melt",
		Slurm: true, Sbatch: []string{"-N 2", "--time=1:00:00"},
		Farspan: "~/runs/melt/bin/farspan", Home: "/scratch/me", MPICC: "cc", Ranks: 8,
	}}
	text := strings.Replace(string(must(os.ReadFile("testdata/v1.toml"))), "../../..", must(filepath.Abs("../..")), 1)
	for form, text := range map[string]string{
		"plain":  text,
		"BOM":    "\ufeff" + text,
		"CRLF":   strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
	} {
		job, err := loadText(t, text)
		if err != nil || job.Name != "melt" || job.Wait != 90*time.Minute || !reflect.DeepEqual(job.Parts, want) {
			t.Errorf("%s: got %#v, %v", form, job, err)
		}
	}
}

func TestFaults(t *testing.T) {
	for _, c := range must(txtar.ParseFile("testdata/faults.txtar")).Files {
		text, want, _ := strings.Cut(string(c.Data), "----\n")
		if _, err := loadText(t, text); fmt.Sprintln(err) != want {
			t.Errorf("%s: got\n%v\nwant\n%s", c.Name, err, want)
		}
	}
	for want, text := range map[string]string{
		"larger than 16 MB":   strings.Repeat("#", tomlfile.MaxBytes+1),
		"more than 256 sites": numberedSites(maxParts + 1),
	} {
		if _, err := loadText(t, text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPathsStayText(t *testing.T) {
	for path, want := range map[string]string{
		"~": "/home/me", "~/": "/home/me/", "~/a b": "/home/me/a b", "/~/x": "/~/x", "~$(id)/x": "~$(id)/x",
		"/it's \"$HOME\" `id` \\ *;!": "/it's \"$HOME\" `id` \\ *;!",
	} {
		shell := exec.Command("sh", "-c", "printf %s "+quotePath(path))
		shell.Env = []string{"HOME=/home/me"}
		if got := string(must(shell.Output())); got != want {
			t.Errorf("%s became %s", path, got)
		}
	}
}

func numberedSites(n int) (text string) {
	for i := range n {
		text += fmt.Sprintf("[[site]]\nname = 's%d'\ncommand = 'x'\n", i)
	}
	return text
}
