//go:build !race

package loadbalance

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// A fused multiply-add rounds once where other processors round twice, so two
// sites could disagree on a share. The compiler fuses most freely for arm64.
func TestNoProductIsFusedWithASum(t *testing.T) {
	build := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-S", "./...")
	build.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	listing, err := build.CombinedOutput()
	if err != nil || !strings.Contains(string(listing), "FMULD") {
		t.Fatalf("no listing of the arithmetic: %v\n%.2000s", err, listing)
	}
	for _, found := range regexp.MustCompile(`\((\S+)\)\s+FN?M(?:ADD|SUB)[SD]`).FindAllSubmatch(listing, -1) {
		t.Errorf("%s: write the product as float64(x*y)", found[1])
	}
}
