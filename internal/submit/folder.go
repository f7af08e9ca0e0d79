package submit

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/farspan-hpc/farspan/sites"
)

// The files of a part's folder.
const (
	scriptFile = "job.sh"
	sitesFile  = "sites.toml"
	tokenFile  = "token"
	stdoutFile = "stdout"
	stderrFile = "stderr"
	recordFile = "record.json"

	startedFile   = "started"   // a start, written by the agent
	cancelledFile = "cancelled" // empty; there once an agent has set about cancelling the part
	exitFile      = "exit"      // the script's status and the sizes of its two outputs, written by itself
	endedFile     = "ended"     // an ending, kept because Slurm soon forgets
	lockFile      = "lock"      // held by a plain part's processes, or by a batch job's keeper
)

// A folder is the path of a part's own folder, which only its user can open.
type folder string

func folderName(id, site string) string { return "farspan-" + id + "." + site }

// A start is how to find a part again.
type start struct {
	role
	Slurm *slurmJob `json:",omitempty"`
	Plain *plainJob `json:",omitempty"`
}

// An exit is a script's last word.
type exit struct {
	status int
	sizes  offsets
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) output(s stream) string { return f.path([]string{stdoutFile, stderrFile}[s]) }

func (f folder) has(name string) bool {
	_, err := os.Stat(f.path(name))
	return err == nil
}

func (f folder) write(name string, data []byte) error { return os.WriteFile(f.path(name), data, 0o600) }

func (f folder) fill(d *delivery) error {
	return errors.Join(f.write(scriptFile, []byte(d.Script)), f.write(sitesFile, d.Sites), f.write(tokenFile, []byte(d.Token+"\n")))
}

// sites returns the job's sites, and the part's own.
func (f folder) sites(r role) (file *sites.File, own sites.Site, err error) {
	if file, err = sites.Load(f.path(sitesFile)); err != nil {
		return nil, own, err
	}
	if file, err = file.Select(r.With); err != nil {
		return nil, own, err
	}
	own, err = file.Site(r.Site)
	return file, own, err
}

// save writes a file in one step, though an agent and a keeper may both be at it.
func save[T start | ending](f folder, name string, v T) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	draft := name + "." + strconv.Itoa(os.Getpid())
	if err := f.write(draft, text); err != nil {
		return err
	}
	return os.Rename(f.path(draft), f.path(name))
}

func load[T start | ending](f folder, name string) (v T, err error) {
	text, err := os.ReadFile(f.path(name))
	if err == nil {
		err = json.Unmarshal(text, &v)
	}
	return v, err
}

// exit returns nil until the script has written all of its last word.
func (f folder) exit() *exit {
	var e exit
	text, _ := os.ReadFile(f.path(exitFile))
	if _, err := fmt.Sscanf(string(text), "%d %d %d\n", &e.status, &e.sizes[0], &e.sizes[1]); err != nil || text[len(text)-1] != '\n' {
		return nil
	}
	return &e
}
