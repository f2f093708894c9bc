package onnx

import (
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole/internal/format/wire"
)

// attribute is an AttributeProto.
type attribute struct {
	name, message []byte
	kind          kind
	read          bool
}

func (m *model) parseAttribute(message []byte) attribute {
	a := attribute{message: message}
	for f := range m.Fields(message) {
		switch f.Number {
		case attributeName:
			a.name = f.Bytes
		case attributeKind:
			a.kind = kind(f.Int32())
		}
	}
	return a
}

// attribute returns the message of an attribute, which thereby counts as implemented, or nil.
func (b *builder) attribute(name string, want kind) []byte {
	for i := range b.attributes {
		if a := &b.attributes[i]; string(a.name) == name {
			if a.kind != want {
				b.check(false, "attribute "+name+" has the wrong type")
			}
			a.read = true
			return a.message
		}
	}
	return nil
}

// single returns the field of an attribute that is not a list. A writer may leave out a zero.
func (b *builder) single(name string, want kind) (wire.Field, bool) {
	message := b.attribute(name, want)
	return b.Find(message, protowire.Number(want+1)), message != nil
}

func (b *builder) has(name string) bool {
	return slices.ContainsFunc(b.attributes, func(a attribute) bool { return string(a.name) == name })
}

// ignore accepts attributes that change no result of inference.
func (b *builder) ignore(names ...string) {
	for i := range b.attributes {
		if a := &b.attributes[i]; slices.Contains(names, string(a.name)) {
			a.read = true
		}
	}
}

func (b *builder) int(name string, fallback int64) int64 {
	if f, ok := b.single(name, intKind); ok {
		return f.Int()
	}
	return fallback
}

// flag returns an integer attribute that is 0 or 1.
func (b *builder) flag(name string, fallback bool) bool {
	f, ok := b.single(name, intKind)
	if f.Bits > 1 {
		b.refuse("%s %d", name, f.Int())
	}
	return f.Bool() || !ok && fallback
}

// only refuses a flag that has other than its default value.
func (b *builder) only(name string, fallback bool) {
	if b.flag(name, fallback) != fallback {
		b.refuse("%s %d", name, b.int(name, 0))
	}
}

// float rounds the fallback to float32, in which ONNX states its defaults.
func (b *builder) float(name string, fallback float32) float64 {
	if f, ok := b.single(name, floatKind); ok {
		return f.Float32()
	}
	return float64(fallback)
}

func (b *builder) text(name, fallback string) string {
	if f, ok := b.single(name, textKind); ok {
		return string(f.Bytes)
	}
	return fallback
}

// choice returns a text attribute, and refuses any but its default and the others.
func (b *builder) choice(name, fallback string, others ...string) string {
	text := b.text(name, fallback)
	if text != fallback && !slices.Contains(others, text) {
		b.refuse("%s %s", name, text)
	}
	return text
}

func repeated[T any](b *builder, name string, want kind, packed protowire.Type, get func(wire.Field) T) (list []T) {
	for f := range b.Fields(b.attribute(name, want)) {
		if f.Number == protowire.Number(want+1) {
			list = wire.AppendRepeated(&b.Decoder, list, f, packed, get)
		}
	}
	return list
}

func (b *builder) ints(name string) []int64 {
	return repeated(b, name, intsKind, protowire.VarintType, wire.Field.Int)
}

func (b *builder) floats(name string) []float64 {
	return repeated(b, name, floatsKind, protowire.Fixed32Type, wire.Field.Float32)
}

func (b *builder) texts(name string) (list []string) {
	for f := range b.Fields(b.attribute(name, textsKind)) {
		if f.Number == protowire.Number(textsKind+1) {
			b.spend()
			list = append(list, string(f.Bytes))
		}
	}
	return list
}

// element returns an attribute that names an element type, and refuses one that Thole lacks.
func (b *builder) element(name string, fallback element) element {
	return b.supported(element(b.int(name, int64(fallback))))
}

func (b *builder) supported(e element) element {
	if e.dtype() == 0 {
		b.refuse("type %v", e)
	}
	return e
}

// tensor returns an attribute that holds a tensor, or nil.
func (b *builder) tensor(name string) value {
	f, ok := b.single(name, tensorKind)
	if !ok {
		return nil
	}
	t := b.describe(f.Bytes)
	b.supported(t.element)
	return b.load(t, b.name)
}

// list is integers that the file gives, or else that a tensor will hold.
type list struct {
	ints   []int64
	tensor value
}

func fixed(ints ...int64) list { return list{ints: ints} }

// listOf returns the elements of v, or an empty list if that is nil.
func listOf(v value) list {
	if ints, ok := intsOf(v); ok {
		return list{ints: ints}
	}
	return list{tensor: v}
}

// moved returns a list that is an attribute before an opset, and an input from then on.
func (b *builder) moved(name string, input int, opset int64) list {
	if b.opset >= opset {
		return listOf(b.input(input))
	}
	if b.input(input) != nil {
		b.refuse("%s as an input before opset %d", name, opset)
	}
	return list{ints: b.ints(name)}
}

func (l list) isFixed() bool { return l.tensor == nil }

// len is -1 if the length is not known.
func (l list) len() int {
	switch {
	case l.tensor == nil:
		return len(l.ints)
	case l.tensor.Shape == nil || len(l.tensor.Shape) > 1:
		return -1
	}
	return l.tensor.Shape.Len()
}

// sizes returns the list as a shape, with -1 for what is not known.
func (l list) sizes() []int {
	shape := unknown(l.len())
	for i := 0; l.isFixed() && i < len(shape); i++ {
		if size := l.ints[i]; size >= 0 && size <= math.MaxInt32 {
			shape[i] = int(size)
		}
	}
	return shape
}
