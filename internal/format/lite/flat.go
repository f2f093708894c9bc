package lite

import (
	"encoding/binary"
	"errors"
	"iter"

	"github.com/tholepin/thole/internal/format/wire"
)

var errDamaged = errors.New("the Paddle Lite model is damaged or cut short")

// buffer reads a FlatBuffer, checking every offset, which Google's Go package does not.
// It keeps the first fault, after which every read gives zeros.
type buffer struct {
	data []byte
	// budget is the bytes of vectors that may still be read. Tables can share children, so without
	// it a small file could describe a huge one.
	budget int64
	names  wire.Names
	err    error
}

func newBuffer(data []byte) *buffer { return &buffer{data: data, budget: 2 * int64(len(data))} }

// bytes leaves the capacity as it is, by which [format.Content.Copy] finds a part.
func (b *buffer) bytes(at, size int64) []byte {
	if at < 0 || size > int64(len(b.data))-at {
		b.err = errDamaged
	}
	if b.err != nil {
		return nil
	}
	return b.data[at : at+size]
}

// number reads an unsigned number of up to 8 bytes.
func (b *buffer) number(at, size int64) uint64 { return littleEndian(b.bytes(at, size)) }

func littleEndian(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

// follow returns the place that the offset at a place points to.
func (b *buffer) follow(at int64) int64 { return at + int64(b.number(at, 4)) }

func (b *buffer) root() table { return table{b, b.follow(0)} }

// table is a FlatBuffers table. One that is absent is at 0, and has no fields.
type table struct {
	*buffer
	at int64
}

// field returns the place of a field, or 0 if it is absent.
func (t table) field(slot int64) int64 {
	if t.at == 0 {
		return 0
	}
	layout, entry := t.at-int64(int32(t.number(t.at, 4))), 4+2*slot
	if entry+2 > int64(t.number(layout, 2)) {
		return 0
	}
	if offset := t.number(layout+entry, 2); offset != 0 {
		return t.at + int64(offset)
	}
	return 0
}

func (t table) scalar(slot, size int64) uint64 {
	if at := t.field(slot); at != 0 {
		return t.number(at, size)
	}
	return 0
}

func (t table) int32(slot int64) int64 { return asInt32(t.scalar(slot, 4)) }

func (t table) child(slot int64) table {
	if at := t.field(slot); at != 0 {
		return table{t.buffer, t.follow(at)}
	}
	return table{buffer: t.buffer}
}

// elements returns the bytes of the vector that t points to, whose elements have the given size.
func (t table) elements(size int64) []byte {
	if t.at == 0 {
		return nil
	}
	length := size * int64(t.number(t.at, 4))
	if t.budget -= 4 + length; t.budget < 0 {
		t.err = errDamaged
	}
	return t.bytes(t.at+4, length)
}

func (t table) text(slot int64) string { return t.names.Intern(t.child(slot).elements(1)) }

// children yields the tables or strings of a vector.
func (t table) children(slot int64) iter.Seq[table] {
	return func(yield func(table) bool) {
		vector := t.child(slot)
		for i := range int64(len(vector.elements(4)) / 4) {
			if t.err != nil || !yield(table{t.buffer, t.follow(vector.at + 4 + 4*i)}) {
				return
			}
		}
	}
}

func (t table) texts(slot int64) (texts []string) {
	for text := range t.children(slot) {
		texts = append(texts, t.names.Intern(text.elements(1)))
	}
	return texts
}

// numbers reads a vector of numbers that have the given size.
func numbers[T any](t table, slot int64, size int, convert func(uint64) T) []T {
	data := t.child(slot).elements(int64(size))
	list := make([]T, len(data)/size)
	for i := range list {
		list[i] = convert(littleEndian(data[i*size:][:size]))
	}
	return list
}
