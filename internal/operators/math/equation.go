package math

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/internal/strided"
)

// The tensors of an equation.
const (
	left = iota
	right
	result
)

// ellipsis stands for "..." in a term.
const ellipsis = "."

// equation has a term for each operand and for the result, with a letter for each axis.
type equation [result + 1]string

func parseEquation(text string, operands int) (equation, error) {
	var e equation
	inputs, output, ok := strings.Cut(strings.ReplaceAll(text, " ", ""), "->")
	terms := strings.Split(inputs, ",")
	if !ok || len(terms) != operands || operands > result {
		return e, fmt.Errorf("want a term for each of one or two operands and then ->, for %d operands", operands)
	}
	copy(e[:], terms)
	e[result] = output
	for i, term := range e {
		if strings.ContainsFunc(strings.Replace(term, "...", "", 1), func(r rune) bool { return r|' ' < 'a' || r|' ' > 'z' }) {
			return e, fmt.Errorf("term %q may hold only letters and one ellipsis", term)
		}
		e[i] = strings.Replace(term, "...", ellipsis, 1)
	}
	for _, letter := range strings.Replace(e[result], ellipsis, "", 1) {
		if strings.Count(output, string(letter)) > 1 || !strings.ContainsRune(inputs, letter) {
			return e, fmt.Errorf("label %c of the result must be there once, and in an operand", letter)
		}
	}
	return e, nil
}

// label is an index of the sum. The axes under an ellipsis are named by their distance from its end.
type label struct {
	name byte
	size int
	// strides has its step through each tensor, or 0 if that does not vary with it.
	strides [result + 1]int
}

// labels is an equation bound to shapes. Those of the result come first, in its order.
type labels struct {
	all         [2 * op.MaxRank]label
	count, rank int
}

// spell appends the names of a term's axes, given the number that an ellipsis stands for.
func spell(names []byte, term string, hidden int) []byte {
	before, after, found := strings.Cut(term, ellipsis)
	names = append(names, before...)
	for ; found && hidden > 0; hidden-- {
		names = append(names, byte(hidden))
	}
	return append(names, after...)
}

func (e *equation) bind(in []*op.Tensor) (l labels, err error) {
	var room [2 * op.MaxRank]byte
	mostHidden := 0
	for k, t := range in {
		hidden := t.Rank() - len(e[k]) + strings.Count(e[k], ellipsis)
		names := spell(room[:0], e[k], hidden)
		if len(names) != t.Rank() {
			return l, op.ShapeErrorf("the term of operand %d does not fit rank %d", k, t.Rank())
		}
		mostHidden = max(mostHidden, hidden)
		strides := strided.Dense(t.Shape, 0)
		for axis, name := range names {
			found, size := &l.all[l.find(name)], t.Shape[axis]
			if found.size == 1 {
				found.size = size
			}
			if size != 1 && size != found.size || size != t.Shape[slices.Index(names, name)] {
				return l, op.ShapeErrorf("axis %d of operand %d has size %d, unlike another axis with its label", axis, k, size)
			}
			found.strides[k] += strides[axis]
		}
	}
	names, length := spell(room[:0], e[result], mostHidden), 1
	for _, name := range slices.Backward(names) {
		i := l.find(name)
		found := l.all[i]
		if found.size > 1 {
			found.strides[result] = length
		}
		length *= found.size
		copy(l.all[1:], l.all[:i])
		l.all[0] = found
	}
	l.rank = len(names)
	return l, nil
}

// find returns the index of a label, which it adds if that is new.
func (l *labels) find(name byte) int {
	for i := range l.count {
		if l.all[i].name == name {
			return i
		}
	}
	l.all[l.count] = label{name: name, size: 1}
	l.count++
	return l.count - 1
}

// role is the set of tensors that vary with a label.
type role uint8

// The roles of labels in a stack of matrix products.
const (
	stackRole role = 1<<left | 1<<right | 1<<result
	rowRole   role = 1<<left | 1<<result
	colRole   role = 1<<right | 1<<result
	depthRole role = 1<<left | 1<<right
)

func (l *label) role() (r role) {
	for k, stride := range l.strides {
		r |= role(bit(stride != 0)) << k
	}
	return r
}

// size returns the number of combinations of the labels that have the roles.
func (l *labels) size(roles ...role) int {
	size := 1
	for i := range l.count {
		if slices.Contains(roles, l.all[i].role()) {
			size *= l.all[i].size
		}
	}
	return size
}

// arrangement returns the axes of a copy between tensor k and the dense layout that has its labels
// grouped by role: from that layout for the result, and to it for an operand. It also reports
// whether the tensor has that layout already.
func (l *labels) arrangement(k int, roles ...role) (b strided.Block, same bool) {
	step, same := l.size(roles...), true
	for _, r := range roles {
		for _, label := range l.all[:l.count] {
			if label.role() != r {
				continue
			}
			step /= label.size
			same = same && step == label.strides[k]
			if k == result {
				b.Add(label.size, label.strides[k], step)
			} else {
				b.Add(label.size, step, label.strides[k])
			}
		}
	}
	return b, same
}
