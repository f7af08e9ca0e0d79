package submit

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/farspan-hpc/farspan/internal/wire"
	"github.com/farspan-hpc/farspan/sites"
	"github.com/farspan-hpc/farspan/sites/tomlfile"
)

func jobFields() tomlfile.Fields[Job] {
	return tomlfile.Fields[Job]{
		tomlfile.Optional("name", func(j *Job, text string) (err error) { j.Name, err = sites.ParseName(text); return err }),
		oneLine("sites", func(j *Job) *string { return &j.sitesPath }),
		tomlfile.Optional("wait", readWait),
	}
}

func partFields() tomlfile.Fields[Part] {
	return tomlfile.Fields[Part]{
		tomlfile.Scalar("name", func(p *Part, text string) (err error) { p.Site, err = sites.ParseName(text); return err }),
		tomlfile.Optional("ssh", readDestination),
		oneLine("folder", func(p *Part) *string { return &p.Folder }),
		{Key: "setup", Read: readSetup},
		tomlfile.Scalar("command", readCommand),
		{Key: "sbatch", Read: readSbatch},
		oneLine("farspan", func(p *Part) *string { return &p.Farspan }),
		oneLine("home", func(p *Part) *string { return &p.Home }),
		oneLine("mpicc", func(p *Part) *string { return &p.MPICC }),
		tomlfile.Scalar("ranks", readRanks),
	}
}

func oneLine[T any](key string, place func(*T) *string) tomlfile.Field[T] {
	return tomlfile.Optional(key, func(into *T, text string) error {
		*place(into) = text
		return checkPrintable(text, "")
	})
}

// checkPrintable refuses control characters but those allowed. Most come from a backslash in double quotes.
func checkPrintable(text, allowed string) error {
	for _, r := range text {
		if unicode.IsControl(r) && !strings.ContainsRune(allowed, r) {
			return fmt.Errorf("%s cannot have %q in it", tomlfile.Quote(text), r)
		}
	}
	return nil
}

func readWait(j *Job, text string) (err error) {
	if j.Wait, err = sites.ParseDuration(text); err != nil {
		return fmt.Errorf(`%s is not a time such as "90 min" or "12 h", or 0 for no limit`, tomlfile.Quote(text))
	}
	return nil
}

func readDestination(p *Part, text string) error {
	if p.SSH = text; text[0] == '-' || strings.ContainsFunc(text, unicode.IsSpace) {
		return fmt.Errorf(`%s is not a destination such as "host", "user@host" or "ssh://user@host:2222"; options belong in ~/.ssh/config`, tomlfile.Quote(text))
	}
	return checkPrintable(text, "")
}

func readRanks(p *Part, text string) (err error) {
	if p.Ranks, err = strconv.Atoi(text); err != nil || p.Ranks < 1 || p.Ranks > wire.MaxRanks {
		return fmt.Errorf("%s is not a whole number from 1 to %d", tomlfile.Quote(text), wire.MaxRanks)
	}
	return nil
}

// joinLines returns texts as lines for a shell, whichever line ends the file has.
func joinLines(texts ...string) (string, error) {
	text := strings.ReplaceAll(strings.Join(texts, "\n"), "\r\n", "\n")
	return text, checkPrintable(text, "\n\t")
}

var (
	directive  = regexp.MustCompile(`(?m)^\s*#SBATCH\b`)
	farspanRun = regexp.MustCompile(`^\S*\bfarspan\s+run\s`)
	// ownOption matches the options of sbatch under which a part could not be followed.
	ownOption = regexp.MustCompile(`(?:^|\s)(--(?:output|error|chdir|array|requeue|wrap|wait|test-only)(?:[=\s]|$)|-[oeDaW])`)
)

func readSetup(p *Part, v tomlfile.Value) error {
	texts, err := v.Scalars()
	if err != nil {
		return err
	}
	if p.Setup, err = joinLines(texts...); directive.MatchString(p.Setup) {
		return errors.New(`#SBATCH lines have no effect here; move them to the key "sbatch"`)
	}
	return err
}

func readCommand(p *Part, text string) (err error) {
	switch p.Command, err = joinLines(text); {
	case text == "":
		return errors.New(`give what starts the program, such as "srun ./solver"`)
	case farspanRun.MatchString(text):
		return errors.New(`leave out "farspan run" and its flags, which submit adds`)
	}
	return err
}

// readSbatch also takes the head of a batch script, as pasted.
func readSbatch(p *Part, v tomlfile.Value) error {
	p.Slurm = true
	texts, err := v.Scalars()
	if err != nil {
		return errors.New(`expected options such as ["--nodes=2", "--time=1:00:00"], or [] for none`)
	}
	text, err := joinLines(texts...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(text) {
		switch line = strings.TrimSpace(directive.ReplaceAllString(line, "")); {
		case line == "" || line[0] == '#':
		case line[0] != '-':
			return fmt.Errorf(`%s is not an option; write each with its value, such as "--time=1:00:00"`, tomlfile.Quote(line))
		case ownOption.MatchString(line):
			return fmt.Errorf("leave out %s: submit runs a part once, in its folder, and collects its output",
				strings.TrimRight(ownOption.FindStringSubmatch(line)[1], "= \t"))
		default:
			p.Sbatch = append(p.Sbatch, line)
		}
	}
	return nil
}
