package memory

const (
	// A block is let go after this many requests in a row that each used under a quarter of it.
	oversizedRequests = 32
	// A new block has room beyond the request: usualMargin, or marginFactor times a small one.
	usualMargin  = 256 << 10
	marginFactor = 16
	// Up to this size a block grows by half at least, so all its earlier selves are twice its size at most.
	greatestStep = 64 << 20
	// Smaller blocks are not worth letting go.
	worthReleasing = 4 << 20
)

// Block is working memory that is reused from request to request. It grows on demand, and one
// large request does not pin it for good. The zero value is ready to use.
type Block struct {
	// Mappable lets a large block lie outside the heap. Its owner must then stay reachable while it
	// uses the memory, and use none after a later Reserve, Settle or Free.
	Mappable bool

	data   []byte
	region *region
	// outgrown has the regions that Extend has left, which may be in use until the request ends.
	outgrown  []*region
	peak      int
	oversized int
}

// Reserve returns size bytes, aligned as by New. Growing the block loses its contents.
func (b *Block) Reserve(size int) []byte {
	b.peak = max(b.peak, size)
	if !b.holds(size) {
		b.region.free()
		b.grow(size, b.Mappable)
	}
	return b.data[:size]
}

// Extend is Reserve, but what the block returned earlier in the request stays valid.
func (b *Block) Extend(size int) []byte {
	if !b.holds(size) {
		if b.region != nil {
			b.outgrown = append(b.outgrown, b.region)
		}
		b.grow(size, b.Mappable && size < greatestStep)
	}
	return b.Reserve(size)
}

func (b *Block) holds(size int) bool { return size <= len(b.data) && b.data != nil }

func (b *Block) grow(needed int, mappable bool) {
	// The margin keeps slowly growing requests from each bringing a new block. Its pages cost
	// nothing until they are touched.
	size := max(needed+min(needed, usualMargin/marginFactor)*marginFactor, min(len(b.data)+len(b.data)/2, needed+greatestStep))
	if b.region = nil; mappable && needed >= worthHugePage {
		b.region = newRegion(size)
	}
	if b.region != nil {
		b.data = b.region.data
	} else {
		b.data = New(size)
	}
}

// Peak returns the most that has been reserved since Settle.
func (b *Block) Peak() int { return b.peak }

// Settle ends a request.
func (b *Block) Settle() {
	b.freeOutgrown()
	if len(b.data) < worthReleasing || b.peak > len(b.data)/4 {
		b.oversized = 0
	} else if b.oversized++; b.oversized == oversizedRequests {
		b.Free()
	}
	b.peak = 0
}

// Free lets go of the memory. The block can be used again.
func (b *Block) Free() {
	b.freeOutgrown()
	b.region.free()
	*b = Block{Mappable: b.Mappable}
}

func (b *Block) freeOutgrown() {
	for _, r := range b.outgrown {
		r.free()
	}
	b.outgrown = nil
}
