package globalcomm

import "github.com/farspan-hpc/farspan/globalcomm/internal/core"

// The categories of error, for [errors.Is].
var (
	// ErrInvalid is a bad rank, tag, count, length or element type. The call has done nothing.
	ErrInvalid = core.ErrInvalid
	// ErrTruncated is a message longer than the receive's buffer, which holds its beginning.
	ErrTruncated = core.ErrTruncated
	// ErrMismatch is a message that is no whole number of the receiver's elements,
	// or ranks that disagree about a collective. The latter ends the job.
	ErrMismatch = core.ErrMismatch
	// ErrAborted is matched by every [AbortError].
	ErrAborted = core.ErrAborted
)

// An AbortError is the first cause of a job's failure. It matches [ErrAborted]
// and, in the process where it arose, the original error.
//
//	Site  string // where it arose
//	Cause string
type AbortError = core.AbortError
