package score

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tholepin/thole/internal/base/jsonline"
	"github.com/tholepin/thole/internal/base/numeral"
	"github.com/tholepin/thole/tensor"
)

func (w *worker) textOf(s span) []byte { return w.text[s.start:s.end] }

// assemble writes the records, and returns the bytes in all the rows and in those that were scored.
func (w *worker) assemble() (text, scored int) {
	records := w.records[:0]
	for i := range w.items {
		it := &w.items[i]
		text += it.size + 1
		records = strconv.AppendInt(append(records, w.source.opening...), it.number, 10)
		records = append(append(records, `,"keep":{`...), w.textOf(it.keep)...)
		if it.err != nil {
			w.failed++
			records = append(appendString(append(records, `},"error":`...), []byte(it.message())), "}\n"...)
			continue
		}
		scored += it.size + 1
		records = append(append(append(records, `},"outputs":{`...), w.textOf(it.outputs)...), "}}\n"...)
	}
	w.records = records
	return text, scored
}

// encodeKept leaves out a cell that the row lacks, or that JSON cannot hold as it is.
func (w *worker) encodeKept(cells [][]byte) (_ span, err error) {
	start := len(w.text)
	for i, column := range w.format.Keep {
		cell := cells[column]
		if cell == nil {
			continue
		}
		if !utf8.Valid(cell) {
			err = fmt.Errorf("%s: %.40q is not UTF-8: save the file as that", w.format.Describe([]int{column}), cell)
			continue
		}
		if len(w.text) > start {
			w.text = append(w.text, ',')
		}
		if w.text = append(w.text, w.source.keepKeys[i]...); w.format.IsJSON() && json.Valid(cell) {
			w.text = append(w.text, cell...)
		} else {
			w.text = appendString(w.text, cell)
		}
	}
	return span{start, len(w.text)}, err
}

// encodeOutputs takes one of count samples. An output that does not follow them is taken whole.
func (w *worker) encodeOutputs(outputs []*tensor.Tensor, sample, count int) span {
	start, text := len(w.text), w.text
	for i, t := range outputs {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, w.outputKeys[i]...)
		kind, shape := typeOf(t.DType()), t.Shape()
		switch {
		case hasSequences(t, count):
			text = appendSequence(text, kind, t, t.LoD(), sample)
		case len(shape) > 0 && shape[0] == count:
			size := len(t.Bytes()) / count
			text = appendArray(text, kind, shape[1:], t.Bytes()[sample*size:][:size])
		default:
			text = appendArray(text, kind, shape, t.Bytes())
		}
	}
	w.text = text
	return span{start, len(text)}
}

// follows reports whether an output has a part for each of count samples. Sequences must come from the
// inputs: a detector's are not the same alone, where it writes a placeholder for finding nothing.
func (r *run) follows(t *tensor.Tensor, count int) bool {
	if len(t.LoD()) > 0 && !slices.ContainsFunc(r.feeds, func(f feed) bool { return f.isSequence() }) {
		return false
	}
	return hasSequences(t, count) || len(t.Shape()) > 0 && t.Shape()[0] == count
}

// hasSequences checks the ends of the LoD, as operators pass one on even where it no longer fits.
func hasSequences(t *tensor.Tensor, count int) bool {
	if len(t.LoD()) == 0 || len(t.Shape()) == 0 {
		return false
	}
	for _, offsets := range t.LoD() {
		if len(offsets) != count+1 {
			return false
		}
		count = offsets[count]
	}
	return count == t.Shape()[0]
}

// appendSequence nests an array for each level of the LoD.
func appendSequence(text []byte, kind numeral.Type, t *tensor.Tensor, lod tensor.LoD, index int) []byte {
	if len(lod) == 0 {
		size := len(t.Bytes()) / t.Shape()[0]
		return appendArray(text, kind, t.Shape()[1:], t.Bytes()[index*size:][:size])
	}
	text = append(text, '[')
	for i := lod[0][index]; i < lod[0][index+1]; i++ {
		if i > lod[0][index] {
			text = append(text, ',')
		}
		text = appendSequence(text, kind, t, lod[1:], i)
	}
	return append(text, ']')
}

func appendArray(text []byte, kind numeral.Type, shape tensor.Shape, elements []byte) []byte {
	switch len(shape) {
	case 0:
		return kind.Append(text, elements)
	case 1:
		return kind.AppendList(text, elements)
	}
	text = append(text, '[')
	for i := range shape[0] {
		if i > 0 {
			text = append(text, ',')
		}
		size := len(elements) / shape[0]
		text = appendArray(text, kind, shape[1:], elements[i*size:][:size])
	}
	return append(text, ']')
}

func key(name string) []byte { return append(appendString(nil, []byte(name)), ':') }

// appendString writes the usual text itself, as that allocates nothing.
func appendString(text, value []byte) []byte {
	start := len(text)
	text = append(text, '"')
	for rest := value; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if (r < ' ' || r > '~') && (r == utf8.RuneError || !strconv.IsGraphic(r)) {
			line, _ := jsonline.Marshal(string(value)) // A string cannot fail.
			return append(text[:start], bytes.TrimSuffix(line, []byte{'\n'})...)
		}
		if r == '"' || r == '\\' {
			text = append(text, '\\')
		}
		text, rest = append(text, rest[:size]...), rest[size:]
	}
	return append(text, '"')
}
