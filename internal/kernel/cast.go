package kernel

// Element is a type that Cast converts.
type Element int32

// The types, in order of size. The values are shared with C.
const (
	Bool Element = iota
	Uint8
	Int8
	Int32
	Float32
	Int64

	// Elements is the number of types.
	Elements
)

// Size returns the bytes of one element.
func (e Element) Size() int { return [Elements]int{1, 1, 1, 4, 4, 8}[e] }

// Cast converts Count elements, each aligned to its size. Integers wrap around, and all but zero is true.
// A float is truncated; NaN and numbers out of range become the least int64, or for the other integers the
// least int32. Dst may be Src if the types have one size.
type Cast struct {
	Dst, Src []byte
	To, From Element
	Count    int
}

// Cast runs the kernel.
func (t *Table) Cast(c Cast) {
	if c.Count == 0 {
		return
	}
	require(min(c.To, c.From) >= 0 && max(c.To, c.From) < Elements, "unknown type of element")
	need("Cast.Dst", len(c.Dst), c.To.Size(), axis{c.Count, c.To.Size()})
	need("Cast.Src", len(c.Src), c.From.Size(), axis{c.Count, c.From.Size()})
	t.Funcs.Cast(c)
}
