package submit

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/farspan-hpc/farspan/internal/home"
)

// scriptTraps make a script record how it ended and how much it wrote, and stop at
// a set-up line that fails. Unlike set -e, they leave alone the insides of
// functions and sourced files, such as "module", which were not written for that.
const scriptTraps = `farspan_finish() {
  trap '' TERM # a part may be cancelled just as it ends
  (set +e; (exit "$1"); eval "${farspan_their_trap-}")
  rm -f "$farspan_part/` + tokenFile + `"
  echo "$1" $(wc -c <"$farspan_part/` + stdoutFile + `") $(wc -c <"$farspan_part/` + stderrFile + `") >"$farspan_part/` + exitFile + `"
}
farspan_keep_trap() { # a set-up line's own trap on EXIT is to run before ours, and not in its place
  eval "set -- $(trap -p EXIT)"
  [[ ${3-} = farspan_finish* ]] || farspan_their_trap=${3-}
  trap 'farspan_finish $?' EXIT
}
farspan_check() {
  ((${#BASH_SOURCE[@]} > 2)) && return
  farspan_keep_trap
  echo "farspan: site \"$farspan_site\": a set-up line failed with status $1: $(sed -n "$2p" "$farspan_part/` + scriptFile + `")" >&2
  exit "$1"
}
trap 'farspan_finish $?' EXIT
trap 'farspan_keep_trap; farspan_finish 143; trap - EXIT; exit 143' TERM
`

var (
	plainWord  = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	homePrefix = regexp.MustCompile(`^~[\w.-]*(?:/|$)`)
	// needsShell matches a command that is more than a program and its arguments.
	needsShell = regexp.MustCompile("[;&|<>()\n]|" + `^(?:\w+=|(?:time|exec|source|\.)\s)`)
	ownCommand = regexp.MustCompile(`^farspan\s`)
)

// Quote makes text one word for a POSIX shell.
func Quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// quotePath is Quote, but lets the shell expand a leading "~".
func quotePath(name string) string {
	prefix := homePrefix.FindString(name)
	if prefix == name {
		return name
	}
	return prefix + Quote(name[len(prefix):])
}

// Script returns the bash script that runs a part of the submission id. It holds no secret.
func (j *Job) Script(p Part, id string) string {
	lines := []string{"#!/bin/bash -l"} // "module" may exist only in a login shell
	if p.Slurm {
		for _, option := range append([]string{"--job-name=" + j.Name, "--no-requeue"}, p.Sbatch...) {
			lines = append(lines, "#SBATCH "+option)
		}
	}
	lines = append(lines, p.enter()...)
	if path.Base(p.Farspan) != p.Farspan { // for a command such as "srun farspan pulsar"
		lines = append(lines, "PATH=$PATH:"+quotePath(p.Farspan[:strings.LastIndex(p.Farspan, "/")+1]))
	}
	lines = append(lines, "farspan_site="+Quote(p.Site), "farspan_part=$PWD/"+Quote(folderName(id, p.Site)), scriptTraps)
	if p.Setup != "" {
		// set -a exports what they define, for a command that gets a shell of its own.
		lines = append(lines, "trap 'farspan_check $? $LINENO' ERR; set -a", p.Setup, "", "trap - ERR; set +a; farspan_keep_trap", "")
	}
	return strings.Join(append(lines, j.runLine(p)), "\n") + "\n"
}

// enter returns the lines that take a login shell to where the part runs.
func (p Part) enter() []string {
	lines := []string{"cd " + quotePath(p.Folder) + " || exit"}
	if p.SSH == "" { // logging in again resets it
		lines = append(lines, "PATH="+Quote(os.Getenv("PATH"))+":$PATH")
	}
	if p.Home != "" {
		lines = append(lines, "export "+home.Variable+"="+quotePath(p.Home))
	}
	return lines
}

func (j *Job) runLine(p Part) string {
	flags := []string{"--site", Quote(p.Site), "--with", Quote(strings.Join(j.Sites.Names(), ",")), "--job", Quote(j.Name), "--wait", j.Wait.String()}
	if p.MPICC != "" {
		flags = append(flags, "--mpicc", quotePath(p.MPICC))
	}
	if p.Ranks != 0 {
		flags = append(flags, "--ranks", strconv.Itoa(p.Ranks))
	}
	if j.recordsAt(p) {
		flags = append(flags, "--record", `"$farspan_part/`+recordFile+`"`)
	}
	farspan, command := quotePath(p.Farspan), p.Command
	if ownCommand.MatchString(command) {
		command = farspan + strings.TrimPrefix(command, "farspan")
	}
	// Where it can, "farspan run" gets the command's own words: it then knows the launcher's options, and names it in errors.
	if needsShell.MatchString(p.Command) {
		command = "bash -o pipefail -c " + Quote(command)
	}
	return fmt.Sprintf(`%s run --sites "$farspan_part/%s" --token-file "$farspan_part/%s" \`+"\n  %s -- \\\n  %s",
		farspan, sitesFile, tokenFile, strings.Join(flags, " "), command)
}

// bootstrap returns what sh reads first on a connection, and is replaced by the agent
// through it. So the user's login shell, which may be csh or fish, has only the word "sh"
// to understand. The profile gets no standard input, in case it reads some.
func (p Part) bootstrap() string {
	farspan := quotePath(p.Farspan)
	lines := append(p.enter(),
		fmt.Sprintf(`command -v %s >/dev/null || { echo %s >&2; exit 127; }`, farspan,
			Quote(fmt.Sprintf(`a login shell finds no %s: install it, and give its path in the key "farspan"`, p.Farspan))),
		fmt.Sprintf("exec %s %s <&3 3<&-", farspan, AgentCommand))
	return "exec bash -l -c " + Quote(strings.Join(lines, "; ")) + " 3<&0 </dev/null\n"
}
