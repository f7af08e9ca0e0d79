package launch

import "syscall"

// dieWithParent has a command killed if its launcher is, which can then do nothing about it.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
