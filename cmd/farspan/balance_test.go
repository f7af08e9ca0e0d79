package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// starOfSites writes a site file in which every site has a link to the first.
func starOfSites(tb testing.TB, n int) (path string) {
	var text bytes.Buffer
	for i := range n {
		fmt.Fprintf(&text, "[[site]]\nname = 's%d'\nranks = %d\nspeed = %d\nmemory = '%d GB'\n", i, 1+i*37%900, 1+i%7, 1+i*53%800)
		if i > 0 {
			fmt.Fprintf(&text, "[[link]]\nbetween = ['s0', 's%d']\nlatency = '%d ms'\nbandwidth = '%d Mbit/s'\n", i, 1+i%90, 10+i*101%5000)
		}
	}
	path = filepath.Join(tb.TempDir(), "star.toml")
	if err := os.WriteFile(path, text.Bytes(), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func balanceMillions(tb testing.TB, path string, flags ...string) (result balanceResult) {
	var out bytes.Buffer
	cmd := newRootCommand()
	cmd.SetOut(&out)
	cmd.SetArgs(append(strings.Fields("balance --records 1e7 --record-size 1MB --record-time 10s --worker-memory 1GB --json"), append(flags, "--sites", path)...))
	if err := cmd.Execute(); err != nil {
		tb.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &result); err != nil {
		tb.Fatal(err)
	}
	return result
}

func TestBalanceAThousandSites(t *testing.T) {
	path := starOfSites(t, 1000)
	all := balanceMillions(t, path)
	var records int64
	limits := make(map[string]int)
	for i, share := range all.Shares {
		records += share
		limits[string(all.Limits[i])]++
	}
	if records != 1e7 || min(limits["processors"], limits["link"], limits["memory"]) < 50 {
		t.Errorf("%d records are shared out, with the limits %v", records, limits)
	}
	others := balanceMillions(t, path, "--with", strings.Join(all.Sites[:999], ","))
	if without := *all.Without[999]; without <= all.Finish || without < others.Finish || without > others.Finish+0.011 {
		t.Errorf("all take %v s and the others %v s, but the time without the last is given as %v s", all.Finish, others.Finish, without)
	}
}

func BenchmarkBalanceAThousandSites(b *testing.B) {
	path := starOfSites(b, 1000)
	for b.Loop() {
		balanceMillions(b, path)
	}
}
