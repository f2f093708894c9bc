package recipe

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// node is a value in a config, or the lack of one. Its methods give a default for what is absent or
// wrong, and keep the first fault in err. Aliases are followed only on the way to a value that is
// asked for, so a file cannot make them expand.
type node struct {
	yaml *yaml.Node
	name string
	err  *error
}

func newNode(value *yaml.Node, name string, err *error) node {
	if value != nil && value.Kind == yaml.AliasNode {
		value = value.Alias
	}
	return node{value, name, err}
}

func (n node) failf(format string, args ...any) {
	if *n.err != nil {
		return
	}
	*n.err = fmt.Errorf("%s %s", n.name, fmt.Sprintf(format, args...))
	if n.yaml != nil {
		*n.err = fmt.Errorf("line %d: %w", n.yaml.Line, *n.err)
	}
}

func (n node) unsupported() { n.failf("is not supported") }

// present is false for null too.
func (n node) present() bool { return n.yaml != nil && n.yaml.ShortTag() != "!!null" }

func (n node) is(kind yaml.Kind, what string) bool {
	if n.present() && n.yaml.Kind != kind {
		n.failf("must be %s", what)
	}
	return n.present() && n.yaml.Kind == kind
}

type entry struct{ key, value node }

const maxKeys = 1 << 15

// entries lists a mapping, and then what it merges in with "<<" and does not set itself.
func (n node) entries() []entry {
	var entries []entry
	setBy, seen := map[string]*yaml.Node{}, map[*yaml.Node]bool{}
	budget := 2 * maxKeys
	for queue := []node{n}; len(queue) > 0 && *n.err == nil; queue = queue[1:] {
		mapping := queue[0]
		if seen[mapping.yaml] || !mapping.present() {
			continue
		}
		seen[mapping.yaml] = true
		if budget -= len(mapping.yaml.Content); budget < 0 {
			n.failf("has more than %d keys", maxKeys)
			break
		}
		if mapping.name == "<<" && mapping.yaml.Kind == yaml.SequenceNode {
			queue = append(queue, mapping.items()...)
			continue
		}
		if !mapping.is(yaml.MappingNode, "a mapping") {
			continue
		}
		for pair := range slices.Chunk(mapping.yaml.Content, 2) {
			key := newNode(pair[0], "a key of "+n.name, n.err)
			value := newNode(pair[1], key.yaml.Value, n.err)
			switch owner := setBy[value.name]; {
			case key.yaml.ShortTag() == "!!merge":
				queue = append(queue, value)
			case owner == mapping.yaml:
				value.failf("is given twice")
			case owner == nil:
				setBy[value.name] = mapping.yaml
				entries = append(entries, entry{key, value})
			}
		}
	}
	return entries
}

func (n node) get(key string) node {
	for _, entry := range n.entries() {
		if entry.value.name == key {
			return entry.value
		}
	}
	return node{nil, key, n.err}
}

// need is get for a key that has no default.
func (n node) need(key string) node {
	value := n.get(key)
	if !value.present() {
		n.failf("needs %s", key)
	}
	return value
}

// only refuses any other setting, which could change the answer.
func (n node) only(keys ...string) {
	for _, entry := range n.entries() {
		if entry.value.present() && !slices.Contains(keys, entry.value.name) {
			entry.value.failf("of %s is not supported", n.name)
		}
	}
}

func (n node) items() []node {
	if !n.is(yaml.SequenceNode, "a list") {
		return nil
	}
	items := make([]node, len(n.yaml.Content))
	for i, item := range n.yaml.Content {
		items[i] = newNode(item, n.name, n.err)
	}
	return items
}

const maxSteps = 32

func (n node) steps() []node {
	steps := n.items()
	if len(steps) > maxSteps {
		n.failf("has more than %d steps", maxSteps)
		return nil
	}
	return steps
}

// typedSteps reads steps of the form {type: Name, setting: ...}, and names each by its type.
func (n node) typedSteps() []node {
	steps := n.steps()
	for i, step := range steps {
		steps[i].name = step.need("type").text("")
	}
	return steps
}

func (n node) text(otherwise string) string {
	if !n.is(yaml.ScalarNode, "a single value") {
		return otherwise
	}
	return n.yaml.Value
}

// texts returns a list's entries as they are written, although YAML would read 010, no or ~ otherwise.
func (n node) texts() []string {
	var texts []string
	for _, item := range n.items() {
		if item.yaml.Kind != yaml.ScalarNode {
			item.failf("must hold only text: quote this entry")
		}
		texts = append(texts, item.yaml.Value)
	}
	return texts
}

// choice looks a value up, in lower case.
func choice[T any](n node, otherwise T, choices map[string]T) T {
	if !n.present() {
		return otherwise
	}
	chosen, ok := choices[strings.ToLower(n.text(""))]
	if !ok {
		n.failf("%q is not supported", n.text(""))
	}
	return chosen
}

var flags = map[string]bool{"true": true, "yes": true, "on": true, "1": true, "false": false, "no": false, "off": false, "0": false}

func (n node) flag(otherwise bool) bool { return choice(n, otherwise, flags) }

// insist refuses a flag that is set otherwise.
func (n node) insist(want bool) {
	if n.flag(want) != want {
		n.failf("%q is not supported", n.text(""))
	}
}

// ParseNumber reads a finite number, or a quotient such as 1./255., which the toolkits pass to Python's eval.
func ParseNumber(text string) (float64, error) {
	above, below, divides := strings.Cut(text, "/")
	value, err := strconv.ParseFloat(strings.TrimSpace(above), 64)
	if err == nil && divides {
		var divisor float64
		divisor, err = strconv.ParseFloat(strings.TrimSpace(below), 64)
		value /= divisor
	}
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return 0, fmt.Errorf("%q is not a number", text)
	}
	return value, nil
}

func (n node) number(otherwise float64) float64 {
	if !n.present() {
		return otherwise
	}
	value, err := ParseNumber(n.text(""))
	if err != nil {
		n.failf("must be a number, not %q", n.text(""))
	}
	return value
}

func (n node) within(otherwise, low, high float64) float64 {
	value := n.number(otherwise)
	if n.present() && (value < low || value > high) {
		n.failf("must be from %v to %v, not %v", low, high, value)
		return otherwise
	}
	return value
}

func (n node) fraction(otherwise float64) float64 { return n.within(otherwise, 0, 1) }

func (n node) whole(otherwise, low, high int) int {
	value := n.within(float64(otherwise), float64(low), float64(high))
	if value != math.Trunc(value) {
		n.failf("must be a whole number, not %v", value)
	}
	return int(value)
}

func (n node) integer(otherwise int) int { return n.whole(otherwise, 0, math.MaxInt32) }

func (n node) side(otherwise int) int { return n.whole(otherwise, 1, MaxSide) }

// spread returns a list of count values, or one value count times.
func (n node) spread(count int) []node {
	items := []node{n}
	if n.present() && n.yaml.Kind != yaml.ScalarNode {
		items = n.items()
	}
	if len(items) == count {
		return items
	}
	if len(items) != 1 {
		n.failf("must have 1 or %d values, not %d", count, len(items))
		items = []node{n}
	}
	return slices.Repeat(items, count)
}

func (n node) channels(otherwise [3]float64) (values [3]float64) {
	for c, item := range n.spread(len(values)) {
		values[c] = item.number(otherwise[c])
	}
	return values
}

func (n node) widthHeight(otherwise int) Size {
	sides := n.spread(2)
	return Size{sides[0].side(otherwise), sides[1].side(otherwise)}
}

func (n node) heightWidth(otherwise int) Size {
	size := n.widthHeight(otherwise)
	return Size{size.Height, size.Width}
}
