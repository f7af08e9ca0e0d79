package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/farspan-hpc/farspan/internal/launch"
	"github.com/farspan-hpc/farspan/internal/record"
	"github.com/farspan-hpc/farspan/internal/submit"
)

func newSubmitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [flags] JOBFILE",
		Short: "Start every site's part of a job, through ssh and Slurm",
		Long: `Start every site's part of a job from this terminal, and follow their output.
The job file gives each site its ssh destination, folder, set-up lines, command
and options for sbatch:

  sites = "sites.toml"

  [[site]]
  name = "stuttgart"
  ssh = "me@login.stuttgart.example"
  folder = "~/melt"
  setup = ["module load lammps"]
  command = "srun lmp -in in.melt"
  sbatch = ["--nodes=2", "--time=1:00:00"]

A site without "ssh" is this machine, and one without "sbatch" starts at once.

Ctrl-C, or a failure at any site, cancels every part. If a connection drops or the
terminal goes away, the parts go on, and --attach or --cancel finds them again.`,
		Example: `  farspan submit melt.toml
  farspan submit --detach melt.toml
  farspan submit --attach melt-20270104-141530-k3xq melt.toml`,
		Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	dryRun := flags.Bool("dry-run", false, "print each site's script, and connect to none")
	detach := flags.Bool("detach", false, "start the parts and leave")
	attach := flags.String("attach", "", "follow the submission with this `id`")
	cancel := flags.String("cancel", "", "cancel the submission with this `id`")
	asJSON := addJSONFlag(cmd)
	var recordPath string
	addRecordFlag(cmd, &recordPath)
	cmd.MarkFlagsMutuallyExclusive("dry-run", "detach", "attach", "cancel")
	cmd.MarkFlagsMutuallyExclusive("record", "cancel")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job, err := submit.Load(args[0])
		if err != nil {
			return err
		}
		job.Recorded = recordPath != ""
		s := &submit.Submission{Job: job, ID: job.NewID(), RecordPath: recordPath, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr()}
		switch {
		case *dryRun:
			return printScripts(cmd, job, s.ID, *asJSON)
		case *detach:
			s.Action = submit.Detach
		case flags.Changed("attach"):
			s.Action, s.ID = submit.Attach, *attach
		case flags.Changed("cancel"):
			s.Action, s.ID = submit.Cancel, *cancel
		}
		if *asJSON {
			s.Stdout = s.Stderr
		}
		s.Signals = launch.Notify(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that "| head" gives an error, which says what is left running
		return recordTo(cmd, recordPath, func(save func(*record.Record) error) error { return runSubmission(cmd, s, save, *asJSON) })
	}
	return cmd
}

// runSubmission gives the job's record to save, unless that is nil.
func runSubmission(cmd *cobra.Command, s *submit.Submission, save func(*record.Record) error, asJSON bool) error {
	result, err := s.Run(cmd.Context())
	if err == nil && save != nil && s.Action != submit.Detach {
		var r *record.Record
		if r, err = s.Record(); err == nil {
			err = save(r)
		}
	}
	if asJSON {
		return errors.Join(err, printJSON(cmd, result))
	}
	return err
}

func printScripts(cmd *cobra.Command, job *submit.Job, id string, asJSON bool) error {
	scripts := make(map[string]string)
	for _, p := range job.Parts {
		scripts[p.Site] = job.Script(p, id)
		if !asJSON {
			fmt.Fprintf(cmd.OutOrStdout(), "### %v\n%s\n", p, scripts[p.Site])
		}
	}
	if asJSON {
		return printJSON(cmd, map[string]map[string]string{"scripts": scripts})
	}
	return nil
}

func newSubmitAgentCommand() *cobra.Command {
	return &cobra.Command{
		Use:    submit.AgentCommand + " [FOLDER]",
		Short:  `For "farspan submit" alone, which runs it at each site`,
		Hidden: true,
		Args:   cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			agent := submit.Agent{Self: self, Gateway: func(path, site string) []string { return detachedGateway(self, path, site) }}
			if len(args) == 1 {
				return agent.Keep(cmd.Context(), args[0])
			}
			return agent.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
