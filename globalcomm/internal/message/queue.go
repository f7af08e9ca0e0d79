package message

// A key has four views: as it is, without its source, without its tag, and without both.
const (
	exact     = 0
	anySource = 1
	anyTag    = 2
	views     = 4
)

// scanLimit is how many of the oldest entries a search tries before it turns to an index.
const scanLimit = 8

func (k Key) view(v int) Key {
	if v&anySource != 0 {
		k.Source = Any
	}
	if v&anyTag != 0 {
		k.Tag = Any
	}
	return k
}

// An Entry is a place in a Queue. It is embedded in the thing queued.
type Entry[T any] struct {
	Value T

	key     Key
	order   uint64 // 0 while not queued
	line    links[T]
	indexed [views]links[T] // rings of the entries that look alike in each view
}

type links[T any] struct{ prev, next *Entry[T] }

// A Queue holds either messages or receives, oldest first, and finds the first
// match in amortised constant time. Most searches end among the oldest few
// entries, so an entry is indexed only when some search has to go further.
// The zero Queue is empty.
type Queue[T any] struct {
	head, tail *Entry[T]
	pushed     uint64
	oldest     [views]map[Key]*Entry[T]
}

// Push adds e, which stands for value, at the back.
func (q *Queue[T]) Push(e *Entry[T], key Key, value T) {
	q.pushed++
	e.Value, e.key, e.order, e.line = value, key, q.pushed, links[T]{prev: q.tail}
	if q.tail == nil {
		q.head = e
	} else {
		q.tail.line.next = e
	}
	q.tail = e
}

// Remove takes e out, and reports whether it was still queued.
func (q *Queue[T]) Remove(e *Entry[T]) bool {
	if e.order == 0 {
		return false
	}
	prev, next := e.line.prev, e.line.next
	if prev == nil {
		q.head = next
	} else {
		prev.line.next = next
	}
	if next == nil {
		q.tail = prev
	} else {
		next.line.prev = prev
	}
	e.order, e.line = 0, links[T]{}
	for v := range views {
		if e.indexed[v].next != nil {
			q.unindex(e, v)
		}
	}
	return true
}

// First returns the oldest entry, or nil.
func (q *Queue[T]) First() *Entry[T] { return q.head }

// MessageFor returns the oldest queued message that a receive for pattern accepts, or nil.
func (q *Queue[T]) MessageFor(pattern Key) *Entry[T] {
	e := q.head
	for range scanLimit {
		if e == nil || pattern.Accepts(e.key) {
			return e
		}
		e = e.line.next
	}
	v := exact
	if pattern.Source == Any {
		v |= anySource
	}
	if pattern.Tag == Any {
		v |= anyTag
	}
	return q.index(v)[pattern]
}

// ReceiveFor returns the oldest queued receive that accepts a message with the key m, or nil.
func (q *Queue[T]) ReceiveFor(m Key) *Entry[T] {
	e := q.head
	for range scanLimit {
		if e == nil || e.key.Accepts(m) {
			return e
		}
		e = e.line.next
	}
	var first *Entry[T]
	patterns := q.index(exact)
	for v := range views {
		if e := patterns[m.view(v)]; e != nil && (first == nil || e.order < first.order) {
			first = e
		}
	}
	return first
}

// index brings view v up to date. The entries that it lacks are always the newest.
func (q *Queue[T]) index(v int) map[Key]*Entry[T] {
	if q.oldest[v] == nil {
		q.oldest[v] = map[Key]*Entry[T]{}
	}
	var from *Entry[T]
	for e := q.tail; e != nil && e.indexed[v].next == nil; e = e.line.prev {
		from = e
	}
	for e := from; e != nil; e = e.line.next {
		key := e.key.view(v)
		first := q.oldest[v][key]
		if first == nil {
			q.oldest[v][key], e.indexed[v] = e, links[T]{e, e}
			continue
		}
		last := first.indexed[v].prev
		e.indexed[v] = links[T]{last, first}
		last.indexed[v].next, first.indexed[v].prev = e, e
	}
	return q.oldest[v]
}

func (q *Queue[T]) unindex(e *Entry[T], v int) {
	key, ring := e.key.view(v), e.indexed[v]
	e.indexed[v] = links[T]{}
	if ring.next == e {
		delete(q.oldest[v], key)
		return
	}
	ring.prev.indexed[v].next, ring.next.indexed[v].prev = ring.next, ring.prev
	if ring.prev.order >= ring.next.order {
		// e was the oldest or the newest. Either way its successor is now the oldest.
		q.oldest[v][key] = ring.next
	}
}
