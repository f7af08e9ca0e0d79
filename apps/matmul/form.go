package matmul

import (
	"errors"
	"slices"
)

// A Form says when the next block of B travels.
type Form uint8

// The forms.
const (
	Overlapped Form = iota // while the sites compute with the one before
	Sequential             // after they have
	Both                   // one product in each form, which shows the sites that can overlap
)

var formNames = []string{"overlapped", "sequential", "both"}

func (f Form) String() string { return formNames[f] }

// Set parses a flag.
func (f *Form) Set(name string) error {
	i := slices.Index(formNames, name)
	if i < 0 {
		return errors.New("choose overlapped, sequential or both")
	}
	*f = Form(i)
	return nil
}

// Type names the flag's value in help.
func (Form) Type() string { return "form" }

func (f Form) each() []Form {
	if f == Both {
		return []Form{Sequential, Overlapped}
	}
	return []Form{f}
}
