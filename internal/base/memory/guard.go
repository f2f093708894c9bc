package memory

// Edge names the end of a guarded buffer that touches an unmapped page. Pages are too coarse to
// guard both ends of one buffer exactly.
type Edge int

// The ends of a buffer.
const (
	End Edge = iota
	Start
)

// Guard hands out NaN-filled buffers between unmapped pages, so that a stray access from C faults
// and a read of unwritten memory shows in the result. The zero value is ready to use.
type Guard struct {
	Edge     Edge
	mappings [][]byte
	size     int
}

// New returns size bytes, valid until Free. They are aligned for any element type whose size
// divides size. Where the system has no page protection they are only filled.
func (g *Guard) New(size int) []byte {
	data := g.allocate(size)
	for i := range data {
		data[i] = 0xff
	}
	return data
}

// Size returns the bytes that are mapped.
func (g *Guard) Size() int { return g.size }

// Mark returns a position that FreeTo can return to.
func (g *Guard) Mark() int { return len(g.mappings) }

// FreeTo releases the buffers handed out since mark.
func (g *Guard) FreeTo(mark int) {
	for _, mapping := range g.mappings[mark:] {
		g.size -= len(mapping)
		unmap(mapping)
	}
	g.mappings = g.mappings[:mark]
}

// Free releases every buffer.
func (g *Guard) Free() { g.FreeTo(0) }
