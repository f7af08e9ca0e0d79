// Package submit starts every site's part of a job from one terminal, and follows them.
//
// It promises that
//   - a part outlives the connection that started it, and only a failure or the
//     user's word cancels it;
//   - the user is told of every part that may still be queued or running;
//   - a part's output arrives once and in order, however often the connection drops;
//   - the token travels over standard input, and rests only in a private file
//     that goes when the part ends.
//
// A [Submission] runs at the terminal. It has one connection to each site, at
// whose far end an [Agent] starts the part's script, with sbatch or by itself, and
// reports on it. All that is known of a part is in its folder at the site, so a
// new agent can take over at any time.
package submit
