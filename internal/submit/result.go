package submit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Result is how a submission stood when the terminal left it.
type Result struct {
	ID    string       `json:"id"`
	Job   string       `json:"job"`
	Error string       `json:"error,omitempty"`
	Parts []PartResult `json:"parts"`
}

// A PartResult is the last that was known of one part.
type PartResult struct {
	Site string `json:"site"`
	Status
	Folder string `json:"folder"` // the part's own, at its site
}

// A partError is the first part that was seen to end badly. It is not read until its follower is done.
type partError struct{ *follower }

// Error prefers the cause that farspan printed, on which all sites agree, whichever of them ended first.
func (f *partError) Error() string {
	if cause := f.output[standardError].cause; cause != "" && f.status.State == Failed {
		if strings.HasPrefix(cause, `site "`) {
			return cause
		}
		return fmt.Sprintf("site %q: %s", f.Site, cause)
	}
	return fmt.Sprintf("site %q: %s", f.Site, describe(f.status))
}

func (s *Submission) conclude(err error) (Result, error) {
	result := Result{ID: s.ID, Job: s.Job.Name}
	for _, f := range s.followers {
		result.Parts = append(result.Parts, PartResult{f.Site, f.status, under(f.Folder, f.request.Folder)})
	}
	if err = cmp.Or(err, errors.Join(s.failure(), s.leftBehind())); err != nil {
		result.Error = err.Error()
	}
	return result, err
}

// failure returns why the job was cancelled, if it was.
func (s *Submission) failure() error {
	cause := context.Cause(s.wanted)
	if errors.Is(cause, errAsked) || !slices.ContainsFunc(s.followers, func(f *follower) bool { return f.status.State != Succeeded }) {
		return nil
	}
	// A part that was ended from outside explains the others, which know only that it went.
	if _, byPart := errors.AsType[*partError](cause); byPart {
		for _, f := range s.followers {
			if f.status.State == Failed && f.status.Detail != "" {
				return fmt.Errorf("site %q: %s", f.Site, f.status.Detail)
			}
		}
	}
	return cause
}

// leftBehind returns an error that lists the parts that may still be queued or running, unless that was the aim.
func (s *Submission) leftBehind() error {
	var lines []string
	for _, f := range s.followers {
		if f.status.State.ended() && f.trouble == nil || f.status.State == NotStarted {
			continue
		}
		line := fmt.Sprintf("  %s: %s", f.Site, describe(f.status))
		if f.trouble != nil {
			line += "; " + f.trouble.Error()
		}
		lines = append(lines, line)
	}
	if lines == nil || s.Action == Detach && s.wanted.Err() == nil {
		return nil
	}
	why := "not every part could be followed to its end"
	if cause := context.Cause(s.staying); !errors.Is(cause, context.Canceled) {
		why = fmt.Sprintf("left before the end (%v)", cause)
	}
	return fmt.Errorf("%s; these were last seen as:\n%s\n%s", why, strings.Join(lines, "\n"), s.advice())
}
