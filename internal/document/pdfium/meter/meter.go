// Package meter rewrites a WebAssembly module so that it calls its host every so often.
//
// Go cannot preempt compiled WebAssembly, so a long call holds up the collector and cannot be stopped. The
// interruptible mode of wazero leaves the module at every turn of every loop, which makes PDFium three times
// as slow. Here a turn only counts down a global, and the module is left when that runs out.
package meter

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

const (
	sectionImports = 2
	sectionGlobals = 6
	sectionCode    = 10

	opLoop      = 0x03
	opIf        = 0x04
	opEnd       = 0x0b
	opCall      = 0x10
	opGlobalGet = 0x23
	opGlobalSet = 0x24
	opConst     = 0x41
	opLess      = 0x48
	opSubtract  = 0x6b
	opShift     = 0x76
	opMisc      = 0xfc
	opVector    = 0xfd

	miscCopy = 10
	miscFill = 11

	noResult = 0x40
	int32s   = 0x7f
	mutable  = 1
)

// Insert returns the module with a count of fuel. A loop's turn takes one unit, as do 32 bytes that are copied
// or filled. When there is none left the module calls its import refuel, from i32 to i32, which returns more.
// It knows WebAssembly 2.0 with exceptions, and is for modules that are trusted to be valid.
func Insert(module []byte, refuel string) (metered []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the module cannot be metered: %v", cause)
		}
	}()
	const header = 8
	metered = append(make([]byte, 0, len(module)*9/8), module[:header]...)
	var function uint64
	var m *meter
	for r := (reader{module[header:]}); len(r.rest) > 0; {
		id := r.byte()
		content := r.take(r.number())
		switch section := (reader{content}); id {
		case sectionImports:
			function = section.findImport(refuel)
		case sectionGlobals:
			count := section.number()
			global := []byte{int32s, mutable, opConst, 0, opEnd}
			content = slices.Concat(binary.AppendUvarint(nil, count+2), section.rest, global, global)
			m = newMeter(function, count, count+1)
		case sectionCode:
			if m == nil {
				return nil, errors.New("the module has no globals to add to")
			}
			content = m.code(section)
		}
		metered = appendSized(append(metered, id), content)
	}
	return metered, nil
}

func appendSized(to, content []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(content))), content...)
}

// meter has the instructions that start each loop, and those that precede each copy or fill.
type meter struct{ turn, bulk []byte }

func newMeter(refuel, fuel, length uint64) *meter {
	op := func(code byte, index uint64) []byte { return binary.AppendUvarint([]byte{code}, index) }
	return &meter{
		turn: slices.Concat(
			op(opGlobalGet, fuel), []byte{opConst, 1, opSubtract}, op(opGlobalSet, fuel),
			op(opGlobalGet, fuel), []byte{opConst, 0, opLess, opIf, noResult, opConst, 0},
			op(opCall, refuel), op(opGlobalSet, fuel), []byte{opEnd}),
		bulk: slices.Concat(
			op(opGlobalSet, length), op(opGlobalGet, fuel), op(opGlobalGet, length),
			[]byte{opConst, 5, opShift, opSubtract}, op(opGlobalSet, fuel), op(opGlobalGet, length)),
	}
}

func (m *meter) code(section reader) []byte {
	count := section.number()
	out := binary.AppendUvarint(make([]byte, 0, len(section.rest)*9/8), count)
	var body []byte
	for range count {
		body = m.function(body[:0], section.take(section.number()))
		out = appendSized(out, body)
	}
	return out
}

func (m *meter) function(out, body []byte) []byte {
	r := reader{body}
	for range r.number() { // the groups of locals
		r.number()
		r.byte()
	}
	insert := func(before, instructions []byte) {
		out, body = append(append(out, body[:len(body)-len(before)]...), instructions...), before
	}
	for len(r.rest) > 0 {
		start := r.rest
		switch op, sub := r.instruction(); {
		case op == opLoop:
			insert(r.rest, m.turn)
		case op == opMisc && (sub == miscCopy || sub == miscFill):
			insert(start, m.bulk)
		}
	}
	return append(out, body...)
}
