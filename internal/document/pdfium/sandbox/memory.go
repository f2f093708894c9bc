package sandbox

import "slices"

// linearMemory is an instance's memory. Where it can, it reserves all its addresses outside Go's heap, so
// that growing copies nothing and closing gives the memory back at once.
type linearMemory struct {
	bytes, reserved []byte
	// refused says that the instance asked for more than the cap.
	refused bool
}

// Reallocate implements wazero's LinearMemory.
func (m *linearMemory) Reallocate(size uint64) []byte {
	if size > MaxMemory {
		m.refused = true
		return nil
	}
	if m.bytes == nil {
		m.reserved = reserve(MaxMemory)
	}
	if m.reserved != nil {
		m.bytes = m.reserved[:size]
	} else {
		m.bytes = slices.Grow(m.bytes, int(size)-len(m.bytes))[:size]
	}
	return m.bytes
}

// Free implements wazero's LinearMemory.
func (m *linearMemory) Free() {
	if m.reserved != nil {
		release(m.reserved)
	}
	m.bytes, m.reserved = nil, nil
}
