package submit

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/farspan-hpc/farspan/sites"
	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

// maxParts is the most sites that a gateway allows a job.
const maxParts = 256

// defaultWait is long because queues start hours apart. A batch job's own time limit bounds its cost.
const defaultWait = 24 * time.Hour

// A Job is a job file. example.toml explains every key in place, and docs/submit.md
// is the reference. A file that one release accepts means the same to all later ones.
type Job struct {
	Path  string
	Name  string
	Wait  time.Duration // for the other sites, once a part has started; 0 is for ever
	Sites *sites.File   // the job's sites and no others
	Parts []Part

	Recorded bool // set by the caller, if the run is to leave a record

	sitesPath string
	sitesText []byte
}

// A Part says how to start one site's part. Its paths are absolute or begin with "~".
type Part struct {
	Site    string
	SSH     string // the destination; empty for this machine
	Folder  string
	Setup   string // for bash
	Command string // for bash
	Slurm   bool
	Sbatch  []string // the text of each #SBATCH line
	Farspan string   // a path, or a name to find on PATH
	Home    string   // FARSPAN_HOME, if given
	MPICC   string
	Ranks   int
}

// String says where and how the part starts.
func (p Part) String() string {
	how := "at once"
	if p.Slurm {
		how = "with sbatch"
	}
	return fmt.Sprintf("%s: on %s, %s", p.Site, cmp.Or(p.SSH, "this machine"), how)
}

var jobFormat = tomlfile.Format{
	Keys:   jobFields().Keys(),
	Tables: []string{"site"},
	Quoted: []string{"name", "sites", "wait", "ssh", "folder", "setup", "command", "sbatch", "farspan", "home", "mpicc"},
}

// Load reads a job file and the site file that it names. Its error lists the faults, one a line.
func Load(file string) (*Job, error) {
	text, _, err := tomlfile.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("reading the job file: %w", err)
	}
	d, err := jobFormat.Scan(file, text)
	if err != nil {
		return nil, err
	}
	j := decodeJob(d)
	if err := d.Err(); err != nil {
		return nil, err
	}
	if len(j.Parts) == 0 {
		return nil, fmt.Errorf("%s: no sites; write a [[site]] table with a name and a command", file)
	}
	if err := j.loadSites(d); err != nil {
		return nil, err
	}
	return j, j.completePaths()
}

func decodeJob(d *tomlfile.Document) *Job {
	j := &Job{Path: d.Name, Wait: defaultWait, sitesPath: "sites.toml"}
	j.Name, _ = sites.ParseName(strings.TrimSuffix(filepath.Base(d.Name), filepath.Ext(d.Name)))
	j.Name = cmp.Or(j.Name, "job")
	jobFields().Decode(d, d.Top, j)
	fields, named := partFields(), make(map[string]int)
	for _, t := range d.Tables["site"] {
		if len(j.Parts) == maxParts {
			d.Faultf(t.Offset, "more than %d sites", maxParts)
			break
		}
		var p Part
		if fields.Decode(d, t, &p, "name", "command"); p.Site != "" {
			if line := tomlfile.Repeats(d, named, p.Site, t.Find("name")); line > 0 {
				d.Faultf(t.Find("name").Offset, "name: line %d already has a site %q", line, p.Site)
			}
		}
		j.Parts = append(j.Parts, p)
	}
	return j
}

func (j *Job) loadSites(d *tomlfile.Document) (err error) {
	if rest, ok := strings.CutPrefix(j.sitesPath, "~/"); ok {
		j.sitesPath = filepath.Join(os.Getenv("HOME"), rest)
	} else if !filepath.IsAbs(j.sitesPath) {
		j.sitesPath = filepath.Join(filepath.Dir(j.Path), j.sitesPath)
	}
	if j.sitesText, _, err = tomlfile.ReadFile(j.sitesPath); err != nil {
		return fmt.Errorf(`reading the site file, which the key "sites" in %s can name: %w`, j.Path, err)
	}
	all, err := sites.Parse(j.sitesPath, j.sitesText)
	if err != nil {
		return err
	}
	var names []string
	for i, p := range j.Parts {
		if _, err := all.Site(p.Site); err != nil {
			d.Faultf(d.Tables["site"][i].Find("name").Offset, "name: %w", err)
		}
		names = append(names, p.Site)
	}
	if err := d.Err(); err != nil {
		return err
	}
	j.Sites, err = all.Select(names)
	return err
}

// completePaths makes each part's paths independent of the current folder, which set-up lines may change.
func (j *Job) completePaths() error {
	here, err := filepath.Abs(filepath.Dir(j.Path))
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for i := range j.Parts {
		p := &j.Parts[i]
		base, farspan := "~", "farspan"
		if p.SSH == "" {
			base, farspan = here, self
		}
		p.Folder, p.Farspan = under(base, cmp.Or(p.Folder, base)), cmp.Or(p.Farspan, farspan)
		if p.Home != "" {
			p.Home = under(p.Folder, p.Home)
		}
		for _, program := range []*string{&p.Farspan, &p.MPICC} {
			if strings.Contains(*program, "/") {
				*program = under(p.Folder, *program)
			}
		}
	}
	return nil
}

// under does not tidy "..", which may follow "~" or a link.
func under(folder, name string) string {
	if path.IsAbs(name) || homePrefix.MatchString(name) {
		return name
	}
	return strings.TrimSuffix(folder, "/") + "/" + name
}
