// Package wire is the protocol between a site's processes and its gateway.
// The gateway and globalcomm both speak it, and neither imports the other.
//
// # A conversation
//
// Every connection opens with a handshake in which both ends prove a secret
// (see [Dial]). There are two kinds of client.
//
// A launcher proves the gateway's secret or a user's, and owns one site's part of a job:
//
//	launcher: Open          the job's name and sites, and proofs of its token
//	gateway:  Opened        a ticket, which admits processes to this job alone
//	gateway:  Waiting ...   whenever the set of awaited sites changes
//	gateway:  End or Abort
//
// In place of Open it may send Status, get one back, and be hung up on.
//
// A process proves the ticket's secret and hosts one or more consecutive ranks:
//
//	process:  Join          which of the site's ranks it hosts
//	gateway:  Welcome       once every rank of every site has joined
//	both:     messages
//	process:  Done          its ranks have returned and its sends have left
//	gateway:  End           every rank of every site is done
//
// Either client may send Abort at any time, and hanging up early counts as one.
// The gateway then sends Abort, with the first cause, to all the job's clients.
//
// In a recorded job, a process sends its [Usage] before Done. A launcher that has asked
// for the record gets a Welcome when the job forms, and every site's Usage before End.
//
// A site's processes connect to each other directly. With a Locate frame, a
// welcomed process asks for the address that another gave in its Join.
//
// # Messages
//
// Only traffic between sites comes here. Ranks are the job's global ranks.
// Message, Eager and Deferred frames are envelopes: between a pair of ranks they
// arrive in the order sent, and they alone decide matching.
//
// A small message is one Message frame, passed on unchanged. Any other starts
// with an Offer, which the sender's gateway answers according to the credit that
// it holds for the destination:
//
//	with credit:     Offer → gateway; Go → sender; Eager → receiver;
//	                 then Body frames, sender → receiver
//	without credit:  Offer → gateway; Deferred → receiver; on a match,
//	                 Pull → sender; then LateBody frames, sender → receiver
//
// A SyncOffer is always deferred, so its sender learns of the match. A body is
// sent in order, in at least one frame of at most [MaxChunk] bytes. Frames of
// other messages may come between them.
//
// A sender that awaits a Pull may ask for its message back with a Recall, which
// travels in order with the envelopes. The answer is Recalled, or the Pull after all.
//
// # Credit
//
// Credit bounds what a rank must hold for receives that it has not yet posted.
// Each Message and Eager envelope takes its [Cost]. The receiver owes that back
// once the message is matched and whole, and pays with a Credit frame whenever it
// owes one site [CreditBatch] bytes or more.
//
// A Message is passed on even without credit, but the gateway then answers Full.
// From then on the process offers every message for that rank, until one of those
// offers is answered with Go.
//
// # Room
//
// Room bounds what the gateway must hold for a link that is slower than the
// ranks, so that it never has to stop reading. For each other site a process has
// two windows of [Welcome.Window] bytes: one for Message, Offer and SyncOffer
// frames, and one for Body and LateBody frames. A frame takes the [Cost] of its
// payload and must wait until that fits. The gateway gives the bytes back as the
// link takes them, in SmallRoom and BodyRoom frames of at least a quarter window.
// Other frames need no room.
package wire
