//go:build !linux

package launch

import "syscall"

// dieWithParent needs Linux. Here a command whose launcher is killed hears of it from the gateway.
func dieWithParent(*syscall.SysProcAttr) {}
