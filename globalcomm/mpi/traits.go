package mpi

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/farspan-hpc/farspan/globalcomm/mpi/internal/native"
	"github.com/farspan-hpc/farspan/internal/wire"
)

// traits are what the sites of a job must know of each other's MPI.
type traits struct {
	BigEndian bool `json:"big_endian"`
	TagUB     int  `json:"tag_ub"`
	Programs  int  `json:"programs"` // in the site's launch
	// Formats describes each of the variable types, or is empty for one that the MPI lacks.
	Formats []string `json:"formats"`
}

// longDoubles are the types whose format does not follow from their size.
func longDoubles() []native.Datatype {
	return []native.Datatype{mpi.LongDouble, mpi.LongDoubleInt, mpi.LongDoubleComplex, mpi.CxxLongComplex}
}

// variableTypes are those that differ between machines or compilers.
func variableTypes() []native.Datatype {
	return append(longDoubles(), mpi.Long, mpi.UnsignedLong, mpi.LongInt, mpi.Wchar, mpi.Integer, mpi.Real, mpi.Logical, mpi.DoublePrecision)
}

// ownTraits is a collective of the site's processes.
func ownTraits() traits {
	t := traits{
		BigEndian: binary.NativeEndian.Uint16([]byte{0, 1}) == 1,
		TagUB:     mpi.World.Attribute(mpi.TagUB),
		Programs:  slices.Max(mpi.World.Allgather(ownAppnum())) + 1,
	}
	for _, typ := range variableTypes() {
		var size int
		if typ != mpi.DatatypeNull {
			size = native.Must(typ.Size())
		}
		format := fmt.Sprintf("%d bytes", size)
		if size == 0 {
			format = ""
		} else if slices.Contains(longDoubles(), typ) {
			format += fmt.Sprintf(" and a mantissa of %d bits", mpi.LongDoubleDigits)
		}
		t.Formats = append(t.Formats, format)
	}
	return t
}

func ownAppnum() int { return max(0, mpi.World.Attribute(mpi.Appnum)) }

func (t traits) encode() string { return string(native.Must(json.Marshal(t))) }

// agree settles what must be the same at all sites, and notes the types that are not.
func (l *Layer) agree(sites []wire.Site, own int) error {
	a, err := compareTraits(sites, own)
	if err != nil {
		return err
	}
	l.shared.TagUB, l.shared.Appnum = int32(a.tagUB), int32(a.programsBefore+ownAppnum())
	l.types.differences = map[native.Datatype]error{}
	for i, difference := range a.differences {
		typ := variableTypes()[i]
		if typ != mpi.DatatypeNull {
			l.types.differences[typ] = fmt.Errorf("%s cannot cross between sites: it has %s", typ.Name(), difference)
		}
	}
	return nil
}

type agreement struct {
	tagUB, programsBefore int
	differences           map[int]string // by index in the formats
}

func compareTraits(sites []wire.Site, own int) (agreement, error) {
	all := make([]traits, len(sites))
	for i, s := range sites {
		if json.Unmarshal([]byte(s.Traits), &all[i]) != nil {
			return agreement{}, fmt.Errorf("site %q runs an MPI program and site %q does not: a job is all MPI or all Go", sites[own].Name, s.Name)
		}
	}
	ours := all[own]
	a := agreement{tagUB: ours.TagUB, differences: map[int]string{}}
	for i, theirs := range all {
		if theirs.BigEndian != ours.BigEndian {
			return a, fmt.Errorf("sites %q and %q differ in byte order, and farspan does not convert data", sites[own].Name, sites[i].Name)
		}
		if a.tagUB = min(a.tagUB, theirs.TagUB); i < own {
			a.programsBefore += theirs.Programs
		}
		for k := range min(len(ours.Formats), len(theirs.Formats)) {
			if here, there := ours.Formats[k], theirs.Formats[k]; here != there && here != "" && there != "" {
				a.differences[k] = fmt.Sprintf("%s at %q, but %s at %q", here, sites[own].Name, there, sites[i].Name)
			}
		}
	}
	return a, nil
}
