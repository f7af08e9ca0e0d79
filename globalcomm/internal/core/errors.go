package core

import (
	"errors"
	"fmt"
)

// The categories of error. Package globalcomm documents them.
var (
	ErrInvalid   = errors.New("invalid argument")
	ErrTruncated = errors.New("message truncated")
	ErrMismatch  = errors.New("mismatched calls")
	ErrAborted   = errors.New("job aborted")
)

// Invalid returns an error that matches ErrInvalid.
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// An AbortError is the first cause of a job's failure. It matches ErrAborted
// and, in the process where it arose, the original error.
type AbortError struct {
	Site  string // where it arose
	Cause string

	original error
}

func (e *AbortError) Error() string { return fmt.Sprintf("site %q: %s", e.Site, e.Cause) }

func (e *AbortError) Unwrap() []error {
	if e.original == nil {
		return []error{ErrAborted}
	}
	return []error{ErrAborted, e.original}
}
