package submit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A slurmJob is a part in Slurm's queue.
type slurmJob struct{ ID, Cluster string }

// submitted finds sbatch's answer among whatever a centre's wrapper prints.
var submitted = regexp.MustCompile(`(?m)^(?:Submitted batch job )?(\d+)(?:(?:;| on cluster )(\S+))?$`)

// forecast finds the nodes in the answer to sbatch --test-only.
var forecast = regexp.MustCompile(`processors on (?:nodes )?([^\s;]+)`)

// slurmVerdicts are the states of a job that Slurm has ended.
var slurmVerdicts = map[string]string{
	"CANCELLED":     "was cancelled",
	"TIMEOUT":       "reached its time limit",
	"DEADLINE":      "could not finish by its deadline",
	"PREEMPTED":     "was preempted",
	"OUT_OF_MEMORY": "ran out of memory",
	"NODE_FAIL":     "lost a node",
	"BOOT_FAIL":     "got a node that did not boot",
}

// startBatch also returns what sbatch had to say.
func startBatch(ctx context.Context, f folder) (*slurmJob, string, error) {
	output, remarks, err := slurmCommand(ctx, "sbatch", "--parsable",
		"--output="+literal(f.output(standardOutput)), "--error="+literal(f.output(standardError)), f.path(scriptFile))
	if err != nil {
		return nil, "", fmt.Errorf("the job was not queued: %w", err)
	}
	answers := submitted.FindAllStringSubmatch(output, -1)
	if answers == nil {
		return nil, "", fmt.Errorf("sbatch gave no job id, but %q; see squeue for a job to cancel", output+remarks)
	}
	answer := answers[len(answers)-1]
	return &slurmJob{ID: answer[1], Cluster: answer[2]}, remarks, nil
}

// likelyNodes returns the nodes that Slurm expects to give a part, or "" if it does not say.
func likelyNodes(ctx context.Context, f folder) string {
	_, remarks, _ := slurmCommand(ctx, "sbatch", "--test-only", f.path(scriptFile)) // submitting it will meet the same error
	if found := forecast.FindStringSubmatch(remarks); found != nil {
		return found[1]
	}
	return ""
}

// literal keeps Slurm from reading a path as a pattern, which it does unless there is a backslash in it.
func literal(path string) string {
	if strings.Contains(path, `\`) {
		return strings.ReplaceAll(path, `\`, `\\`)
	}
	return strings.ReplaceAll(path, "%", "%%")
}

func (j *slurmJob) look(ctx context.Context) (sighting, error) {
	output, err := j.command(ctx, "squeue", "--noheader", "--states=all", "--format=%T|%S|%N|%r", "--jobs="+j.ID)
	if err != nil && !strings.Contains(err.Error(), "Invalid job id") {
		return sighting{}, err
	}
	for line := range strings.Lines(output) {
		if fields := strings.SplitN(strings.TrimSpace(line), "|", 4); len(fields) == 4 {
			return j.interpret(fields[0], fields[1], fields[2], fields[3]), nil
		}
	}
	return sighting{over: true, lags: true, detail: "Slurm no longer knows job " + j.ID + "; sacct may"}, nil
}

func (j *slurmJob) interpret(state, start, nodes, reason string) sighting {
	switch verdict := slurmVerdicts[state]; {
	case verdict != "":
		return sighting{over: true, lags: nodes != "", verdict: true, detail: fmt.Sprintf("Slurm job %s %s", j.ID, verdict)}
	case state == "FAILED" && reason == "JobLaunchFailure":
		return sighting{over: true, detail: fmt.Sprintf("Slurm job %s could not start on %s, or was killed there; can compute nodes write to the folder?", j.ID, nodes)}
	case state == "COMPLETED" || state == "FAILED" && reason == "NonZeroExitCode": // its output says more
		return sighting{over: true, lags: true, succeeded: state == "COMPLETED"}
	case state == "FAILED":
		return sighting{over: true, lags: true, detail: fmt.Sprintf("Slurm job %s failed (%s)", j.ID, reason)}
	case state == "COMPLETING":
		return sighting{ending: true}
	case state == "RUNNING":
		return sighting{detail: "on " + nodes}
	case state != "PENDING":
		return sighting{queued: state == "CONFIGURING" || nodes == "", detail: strings.ToLower(state)}
	}
	var details []string
	if reason != "None" {
		details = append(details, reason)
	}
	if t, err := time.ParseInLocation("2006-01-02T15:04:05", start, time.Local); err == nil && time.Until(t) > time.Minute {
		details = append(details, "may start "+t.Round(10*time.Minute).Format("Jan 2 15:04 MST")) // rounded, since each change is printed
	}
	return sighting{queued: true, detail: strings.Join(details, "; ")}
}

func (j *slurmJob) cancel(ctx context.Context) error {
	_, err := j.command(ctx, "scancel", j.ID)
	return err
}

func (j *slurmJob) command(ctx context.Context, name string, args ...string) (string, error) {
	if j.Cluster != "" {
		args = append([]string{"--clusters=" + j.Cluster}, args...)
	}
	output, _, err := slurmCommand(ctx, name, args...)
	return output, err
}

func slurmCommand(ctx context.Context, name string, args ...string) (output, remarks string, err error) {
	cmd := exec.CommandContext(ctx, name, args...)
	if name != "sbatch" { // the user's habits could hide the job, or change the answer's form
		cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
			return strings.HasPrefix(v, "SQUEUE_") || strings.HasPrefix(v, "SCANCEL_") || strings.HasPrefix(v, "SLURM_TIME_FORMAT=")
		})
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err = cmd.Run()
	if remarks = strings.ReplaceAll(strings.TrimSpace(stderr.String()), "\n", "; "); err != nil {
		err = errors.New(cmp.Or(remarks, name+": "+err.Error()))
	}
	return stdout.String(), remarks, err
}
