package memory

// slabBytes bounds what a slab holds, since a buffer that is no longer used stays in it.
const slabBytes = 8 << 20

// Slab packs a model's first weights into huge pages outside the heap, because page faults and
// garbage collections are most of the time that a small model takes to load. Its owner must stay
// reachable while any of its buffers is in use. The zero value is ready to use, and a nil Slab
// leaves every buffer to the heap.
type Slab struct {
	region *region
	free   []byte
	// expected counts the bytes that have been announced, until they are worth a huge page.
	expected int64
}

// Expect announces that buffers of this many bytes will be asked for.
func (s *Slab) Expect(bytes int64) {
	if s == nil || s.expected >= worthHugePage {
		return
	}
	if s.expected += bytes; s.expected < worthHugePage {
		return
	}
	if s.region = newRegion(slabBytes); s.region != nil {
		s.free = s.region.data
	}
}

// New is the package's New, from the slab while that has room. The buffer is valid until Free.
func (s *Slab) New(size int) []byte {
	if s == nil || size == 0 || size > len(s.free) || size >= hugeBytes {
		return New(size)
	}
	data := s.free[:size:size]
	s.free = s.free[RoundUp(size, CacheLine):]
	return data
}

// Free gives the memory back.
func (s *Slab) Free() {
	s.region.free()
	*s = Slab{}
}
