// Package relay is a reliable link between two gateways. It moves records and
// knows nothing of ranks or jobs.
//
// # Promises
//
// A record belongs to a flow, and a flow to a channel. While the link lives,
// every record reaches its channel's handler exactly once, and the records of one
// flow arrive in the order sent. Flows are independent: a lost packet stalls only
// the flows that it hit, and a small record overtakes the bulk of other flows.
// Nothing waits for a timer in the hope of company; what has queued by the time
// the path can take it travels as one bundle.
//
// A link survives the loss of any or all of its lanes for [Config.Patience].
// It does not survive a restart of either end.
//
// # Mechanism
//
// A link is a set of lanes, each a reliable byte stream with a congestion window
// of its own. One QUIC connection cannot fill a long path that loses the odd
// packet, but many can, and one pacer for the whole link keeps them from
// flooding it (governor.go). Lanes are opened while their windows are what limits
// the link (lanes.go).
//
// Records are compressed (package codec), then cut or bundled into numbered
// pieces (queue.go, flow.go), which are kept until acknowledged (sender.go). A piece may
// travel on any lane and any number of times, since the receiver drops duplicates
// (receiver.go). That one mechanism stripes bulk over the lanes, resumes after an
// outage, and sends a small bundle on two express lanes, which carry no bulk, so
// that one lost packet costs nothing.
//
// Lanes come by several carriers (carriers.go). The link dials by the best that
// works, and moves when that changes (dial.go, health.go), which to the pieces is
// no more than the loss of some lanes.
//
// frame.go specifies the bytes.
package relay
