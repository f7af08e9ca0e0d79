package wire

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
)

// Owner is the name under which a gateway's owner runs jobs.
const Owner = "owner"

// ErrNoToken refuses a job that would otherwise pair with anyone's of its name.
var ErrNoToken = errors.New(`a job needs a token on a gateway that is not your own: make one with "farspan token FILE", and give it at every site with --token-file FILE`)

const userBit = 1 << 63

// UserNumber returns what a user's launcher has as [Ticket.Job].
func UserNumber(name string) uint64 {
	sum := sha256.Sum256([]byte(name))
	return binary.LittleEndian.Uint64(sum[:]) | userBit
}

// IsUserNumber reports whether a [Ticket.Job] is a user's.
func IsUserNumber(number uint64) bool { return number&userBit != 0 }
