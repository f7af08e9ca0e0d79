package carrier

import (
	"context"
	"net"

	"github.com/farspan-hpc/farspan/internal/lobby"
)

// maxStrangers is how many callers on a wide-area port may be yet to prove a key.
const maxStrangers = 256

// Serve hands each caller on l that proves a trusted key to answer, on a goroutine of
// its own, until ctx ends. It closes l.
func (id *Identity) Serve(ctx context.Context, l net.Listener, answer func(Call)) {
	defer context.AfterFunc(ctx, func() { _ = l.Close() })()
	lobby.Accept(l, maxStrangers, func(conn net.Conn, admitted func()) {
		if call, err := id.Admit(ctx, conn); err == nil {
			admitted()
			answer(call)
		}
	})
}
