package memory

const (
	// A block is let go after this many requests in a row that each used under a quarter of it.
	oversizedRequests = 32
	// A new block has room beyond the request: usualMargin, or marginFactor times a small one.
	usualMargin  = 256 << 10
	marginFactor = 16
	// Smaller blocks are not worth letting go.
	worthReleasing = 4 << 20
)

// Block is working memory that is reused from request to request. It grows on demand, and one
// large request does not pin it for good. The zero value is ready to use.
type Block struct {
	// Mappable promises that no reserved slice is used after the next call on the block, or once the
	// block is unreachable. A large block may then lie outside the heap.
	Mappable bool

	data      []byte
	region    *region
	peak      int
	oversized int
}

// Reserve returns size bytes, aligned as by New. Growing the block loses its contents.
func (b *Block) Reserve(size int) []byte {
	b.peak = max(b.peak, size)
	if size > len(b.data) || b.data == nil {
		// The margin keeps slowly growing requests from each bringing a new block. Its pages cost
		// nothing until they are touched.
		b.replace(max(size+min(size, usualMargin/marginFactor)*marginFactor, min(len(b.data)+len(b.data)/2, size+64<<20)))
	}
	return b.data[:size]
}

func (b *Block) replace(size int) {
	b.Free()
	if b.Mappable && size >= worthReleasing {
		b.region = newRegion(size)
	}
	if b.region != nil {
		b.data = b.region.data
	} else {
		b.data = New(size)
	}
}

// Free lets go of the memory. The block can be used again.
func (b *Block) Free() {
	if b.region != nil {
		b.region.free()
	}
	b.data, b.region, b.oversized = nil, nil, 0
}

// Peak returns the most that has been reserved since Settle.
func (b *Block) Peak() int { return b.peak }

// Settle ends a request.
func (b *Block) Settle() {
	if len(b.data) < worthReleasing || b.peak > len(b.data)/4 {
		b.oversized = 0
	} else if b.oversized++; b.oversized == oversizedRequests {
		b.Free()
	}
	b.peak = 0
}
