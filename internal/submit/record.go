package submit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/farspan-hpc/farspan/internal/record"
)

// The job file's first part records the job, in its folder. Its agent sends the record
// to a terminal that asks, which may be one that attaches long after.

func (j *Job) recordsAt(p Part) bool { return j.Recorded && p.Site == j.Parts[0].Site }

// sendRecord sends that of a part that has succeeded, if it made one.
func sendRecord(ctx context.Context, f folder, send func(event)) {
	s, _ := load[start](f, startedFile)
	e, _ := load[ending](f, endedFile)
	if !s.Records || e.State != Succeeded {
		return
	}
	text, err := os.ReadFile(f.path(recordFile))
	for deadline := time.Now().Add(lagPatience); errors.Is(err, fs.ErrNotExist) && e.Lags && ctx.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(filePace.most)
		text, err = os.ReadFile(f.path(recordFile))
	}
	if err != nil {
		send(event{Note: "cannot read the record: " + err.Error()})
		return
	}
	send(event{Record: text})
}

// Record returns the record of a submission that has been followed to its successful end.
func (s *Submission) Record() (*record.Record, error) {
	for _, f := range s.followers {
		if f.record != nil {
			r, err := record.Read(bytes.NewReader(f.record))
			if err != nil {
				err = fmt.Errorf("the record from site %q: %w", f.Site, err)
			}
			return r, err
		}
	}
	return nil, errors.New("the job succeeded, but no site has its record: was it submitted with --record?")
}
