//go:build !linux

package main

import "testing"

func runOnHosts(t *testing.T, _, _ string) { t.Skip("making hosts needs Linux") }
