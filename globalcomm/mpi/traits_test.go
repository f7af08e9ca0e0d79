package mpi

import (
	"maps"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/internal/wire"
)

func sitesWith(all ...traits) (sites []wire.Site) {
	for i, t := range all {
		sites = append(sites, wire.Site{Name: string(rune('a' + i)), Traits: t.encode()})
	}
	return sites
}

func TestSitesAgreeOnTagsAndPrograms(t *testing.T) {
	a, err := compareTraits(sitesWith(traits{TagUB: 900, Programs: 2}, traits{TagUB: 700, Programs: 1}, traits{TagUB: 800, Programs: 4}), 2)
	if err != nil || a.tagUB != 700 || a.programsBefore != 3 {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestATypeThatDiffersIsNamed(t *testing.T) {
	x86 := traits{Formats: []string{"16 bytes and a mantissa of 64 bits", "8 bytes", "4 bytes"}}
	arm := traits{Formats: []string{"16 bytes and a mantissa of 113 bits", "8 bytes", ""}}
	want := map[int]string{0: `16 bytes and a mantissa of 64 bits at "a", but 16 bytes and a mantissa of 113 bits at "b"`}
	if a, err := compareTraits(sitesWith(x86, arm), 0); err != nil || !maps.Equal(a.differences, want) {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestAnotherByteOrderIsRefused(t *testing.T) {
	_, err := compareTraits(sitesWith(traits{}, traits{BigEndian: true}), 0)
	if err == nil || !strings.Contains(err.Error(), `sites "a" and "b" differ in byte order`) {
		t.Errorf("got %v", err)
	}
}
