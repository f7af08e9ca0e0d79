package wire

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// ProofSize is the length of each half of a [Proof].
const ProofSize = 2 * sha256.Size

// A Proof is what a gateway needs to pair a job with one other site, in place of the
// job's token. Each half is good for one name and one direction between two sites,
// so what a site is shown lets it pose neither as the sender nor to a third site.
type Proof struct {
	Show   string `json:"show"`   // to the other site
	Expect string `json:"expect"` // from it
}

// ProveToken returns site's proof of token for each of job's sites, itself included.
// Without a token there are none.
func ProveToken(token string, job Job, site string) []Proof {
	if token == "" {
		return nil
	}
	half := func(from, to string) string {
		mac := hmac.New(sha256.New, []byte(token))
		_, _ = fmt.Fprintf(mac, "farspan job %q from %q to %q", job.Name, from, to) // a hash takes every write
		return hex.EncodeToString(mac.Sum(nil))
	}
	proofs := make([]Proof, len(job.Sites))
	for i, other := range job.Sites {
		proofs[i] = Proof{Show: half(site, other.Name), Expect: half(other.Name, site)}
	}
	return proofs
}
