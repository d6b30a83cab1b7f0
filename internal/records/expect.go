package records

// Expect sizes the first fetch of a scan that will read about this many bytes, which saves the round trips of growing to that size.
func (s *Scan) Expect(bytes int64) { s.maxBytes = int32(min(bytes, largeFetch)) }
