package partition

// A Range is the items from Start up to, but not including, End.
type Range struct{ Start, End int64 }

// Len returns the number of items.
func (r Range) Len() int64 { return r.End - r.Start }

// Ranges gives each rank a run of the items from 0 to n-1, such as rows or
// records. A site's runs are adjacent and differ by at most one item. They
// follow the order of the sites and of each one's Ranks, which is not the order
// of the ranks if sites interleave. Where neighbouring items exchange data,
// [Machine.Boxes] with one dimension orders the sites by their links instead.
func (m Machine) Ranges(n int64, load Load) ([]Range, error) {
	shares, err := m.Shares(n, load)
	if err != nil {
		return nil, err
	}
	ranges := make([]Range, m.Size())
	var next int64
	for i, s := range m.Sites {
		for k, rank := range s.Ranks {
			ranges[rank] = Range{next, next + evenPart(shares[i], len(s.Ranks), k)}
			next = ranges[rank].End
		}
	}
	return ranges, nil
}

// evenPart returns the kth of so many parts of total, the larger ones first.
func evenPart(total int64, parts, k int) int64 {
	return (total + int64(parts-1-k)) / int64(parts)
}
