package meter

import "fmt"

// reader steps through the binary format. It panics at what it does not know.
type reader struct{ rest []byte }

func (r *reader) take(n uint64) []byte {
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte { return r.take(1)[0] }

// number reads LEB128. A signed one is only passed over.
func (r *reader) number() (n uint64) {
	for shift := 0; ; shift += 7 {
		b := r.byte()
		n |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
}

func (r *reader) skip(numbers uint64) {
	for range numbers {
		r.number()
	}
}

// findImport returns the index of a function, in a module that imports nothing else.
func (r *reader) findImport(name string) (index uint64) {
	found := false
	for i := range r.number() {
		r.take(r.number())
		if string(r.take(r.number())) == name {
			index, found = i, true
		}
		if r.byte() != 0 {
			panic("it imports more than functions")
		}
		r.number()
	}
	if !found {
		panic("it does not import " + name)
	}
	return index
}

// instruction passes over one, and returns its opcode and, after a prefix, the second part of that.
func (r *reader) instruction() (op byte, sub uint64) {
	switch op = r.byte(); {
	case op <= 0x01, op == 0x05, op == 0x0a, op == opEnd, op == 0x0f, op == 0x1a, op == 0x1b, 0x45 <= op && op <= 0xc4, op == 0xd1:
	case op <= opIf, op == 0x08, op == 0x0c, op == 0x0d, op == opCall, 0x20 <= op && op <= 0x26, 0x3f <= op && op <= 0x42, op == 0xd0, op == 0xd2:
		r.skip(1)
	case op == 0x11, 0x28 <= op && op <= 0x3e: // call_indirect, loads and stores
		r.skip(2)
	case op == 0x0e: // br_table
		r.skip(r.number() + 1)
	case op == 0x1c: // select with types
		r.skip(r.number())
	case op == 0x1f: // try_table
		r.skip(1)
		for range r.number() {
			const catchAll = 2 // and the kind after it, which name no tag
			if r.byte() < catchAll {
				r.skip(1)
			}
			r.skip(1)
		}
	case op == 0x43: // f32.const
		r.take(4)
	case op == 0x44: // f64.const
		r.take(8)
	case op == opMisc:
		sub = r.number()
		r.skip([...]uint64{8: 2, 1, 2, 1, 2, 1, 2, 1, 1, 1}[sub])
	case op == opVector:
		sub = r.number()
		r.vectorOperands(sub)
	default:
		panic(fmt.Sprintf("opcode %#x is unknown", op))
	}
	return op, sub
}

func (r *reader) vectorOperands(sub uint64) {
	switch {
	case sub <= 11, sub == 92, sub == 93: // loads and stores
		r.skip(2)
	case sub <= 13: // a constant or a shuffle
		r.take(16)
	case 21 <= sub && sub <= 34: // a lane
		r.take(1)
	case 84 <= sub && sub <= 91: // a lane in memory
		r.skip(2)
		r.take(1)
	}
}
