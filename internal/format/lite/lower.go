package lite

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format/paddle"
	"github.com/tholepin/thole/internal/graph"
)

// lowering turns the file's operators into Paddle's own.
type lowering struct {
	parameters map[string]graph.Value
	// block is the one being written.
	block *paddle.Block
	// made counts the variables that the file does not have.
	made int
}

func lower(desc programDesc, parameters map[string]graph.Value, limits limit.Limits) (*graph.Graph, error) {
	if err := checkParameters(desc, parameters); err != nil {
		return nil, err
	}
	l := &lowering{parameters: parameters}
	p, operators := paddle.Program{Blocks: make([]paddle.Block, len(desc.blocks))}, map[string]int{}
	for i, ops := range desc.blocks {
		l.block = &p.Blocks[i]
		if i == 0 {
			l.dequantizeWeights(desc)
		}
		for _, op := range ops {
			if op.Type != "feed" && op.Type != "fetch" {
				operators[op.Type]++
			}
			l.lowerOp(op)
		}
	}
	p.Parameters = slices.Collect(maps.Values(l.parameters))
	declareVariables(p, desc.declared, l.parameters)
	g, err := p.Graph(limits)
	if err != nil {
		return nil, err
	}
	for i, name := range g.OutputNames {
		g.OutputNames[i] = addedSuffix.ReplaceAllString(name, "")
	}
	g.Main.Walk(restoreRank)
	g.Operators = operators
	return g, nil
}

// addedSuffix is what a variable's name gains from a cast, a copy or a second write.
var addedSuffix = regexp.MustCompile(`(/(precision|target|layout)_trans\d*|__Mangled_\d+)+$`)

// chain is one of the file's operators, becoming a run of Paddle's in which each reads the one before.
type chain struct {
	*lowering
	// op is the file's. Its attributes and inputs are taken out as they are understood.
	op    paddle.Op
	steps []paddle.Op
	// output is the slot of the last step's result.
	output string
	// refused says what is not understood, if anything.
	refused string
}

func (l *lowering) lowerOp(op paddle.Op) {
	alias, _ := kernelOf(op)
	c := &chain{lowering: l, op: op, steps: []paddle.Op{op}, output: "Out"}
	c.unfuse(alias)
	if alias == "int8_out" || alias == "int8out" {
		c.roundOutput()
	}
	c.dropLeftovers()
	if c.refused != "" {
		refused := fmt.Sprintf("%s (%.100s)", op.Source, c.refused)
		c.steps = []paddle.Op{{Type: refused, Source: refused, Outputs: c.steps[len(c.steps)-1].Outputs}}
	}
	l.block.Ops = append(l.block.Ops, c.steps...)
}

func (c *chain) refuse(format string, args ...any) {
	if c.refused == "" {
		c.refused = fmt.Sprintf(format, args...)
	}
}

// newName returns the name of a variable that the file cannot have.
func (l *lowering) newName() string {
	l.made++
	return "\x00" + strconv.Itoa(l.made)
}

// then adds a step, which takes the result so far as X, and has its own in Out.
func (c *chain) then(kind string, attrs graph.Attrs, others paddle.Slots) {
	last, between := c.steps[len(c.steps)-1].Outputs, []string{c.newName()}
	if len(last[c.output]) != 1 {
		c.refuse("%d results", len(last[c.output]))
		return
	}
	inputs := paddle.Slots{"X": between}
	for slot, variables := range others {
		if len(variables) == 0 {
			c.refuse("%s without its operand", kind)
		}
		inputs[slot] = variables
	}
	c.steps = append(c.steps, paddle.Op{Type: kind, Source: kind, Inputs: inputs, Outputs: paddle.Slots{"Out": last[c.output]}, Attrs: attrs})
	last[c.output], c.output = between, "Out"
}

// take removes an attribute, and returns it or else the fallback.
func take[T any](c *chain, name string, fallback T) T {
	value, present := c.op.Attrs[name]
	delete(c.op.Attrs, name)
	if !present {
		return fallback
	}
	typed, ok := value.(T)
	if !ok {
		c.refuse("attribute %s", name)
	}
	return typed
}

// need is take for a number that has no default.
func (c *chain) need(name string) float64 {
	if c.op.Attrs[name] == nil {
		c.refuse("no attribute %s", name)
	}
	return take(c, name, 0.0)
}

func (c *chain) takeInput(slot string) []string {
	defer delete(c.op.Inputs, slot)
	return c.op.Inputs[slot]
}

var (
	// note matches what the optimiser records about kernels and quantisation. The scales that matter are in the graph by now.
	note = regexp.MustCompile(`^(` + kernelAttr + `|enable_int8|quantize_weight_bits|(input|output|weight)_scale|[A-Z]\w*\d_scale|.*_quant_scale|.*_fp16)$`)
	// fusion matches an attribute by which an operator does the work of another.
	fusion = regexp.MustCompile(`^fuse|^with_act$|act_type$|activation_type$`)
)

// dropLeftovers removes what cannot change a result, and refuses a fusion that nothing has undone.
func (c *chain) dropLeftovers() {
	attrs := c.op.Attrs
	if attrs["enable_int8"] != nil || attrs["quantization_type"] != nil || !strings.Contains(c.op.Type, "quantize") {
		delete(attrs, "bit_length")
	}
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		switch {
		case graph.Inert(name) && (attrs[name] != true || !strings.HasPrefix(name, "fuse")), note.MatchString(name):
			delete(attrs, name)
		case fusion.MatchString(name):
			if isSet(attrs[name]) {
				c.refuse("attribute %s", name)
			}
			delete(attrs, name)
		}
	}
}

// isSet is false for an attribute that is absent, zero or empty.
func isSet(attr any) bool {
	value := reflect.ValueOf(attr)
	if value.Kind() == reflect.Slice {
		return value.Len() > 0
	}
	return value.IsValid() && !value.IsZero()
}
