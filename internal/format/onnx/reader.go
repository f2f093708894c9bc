// Package onnx reads ONNX models, and lowers their operators onto Thole's.
//
// Every value gets its element type and rank where those can be known. Sizes are worked out too,
// but a model may run at other sizes than it declares, so a lowering relies only on those of
// weights and on the lengths of lists, such as shapes and axes.
package onnx

import (
	"errors"
	"fmt"
	"math"
	"path"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/format/wire"
	"github.com/tholepin/thole/internal/graph"
)

// The versions of ONNX's own operator set that are read.
const (
	FirstOpset = 7
	LastOpset  = 22
)

func init() { format.Register(1, reader{}) }

type reader struct{}

func (reader) UsualNames() []string { return []string{"inference.onnx", "model.onnx"} }

func (reader) IsGraph(files format.Listing, name string) bool {
	return strings.EqualFold(path.Ext(name), ".onnx") && files.IsFile(name)
}

// WeightFiles gives the names that exporters choose for external data. The graph has the last word.
func (reader) WeightFiles(graph string) (names []string, scattered bool) {
	return []string{graph + "_data", graph + ".data"}, false
}

func (reader) HoldsWeights() bool { return true }

// Accepts knows a ModelProto by the tag of its ir_version.
func (reader) Accepts(head []byte) bool {
	return uint64(head[0]) == protowire.EncodeTag(modelIRVersion, protowire.VarintType)
}

func (reader) Read(s format.Source, name string, weights bool) (g *graph.Graph, err error) {
	const mostBytes = math.MaxInt32 // protobuf's bound
	err = s.Parse(name, min(mostBytes, limit.Machine()), func(content format.Content) (err error) {
		m := &model{
			Decoder: wire.Decoder{Subject: "ONNX model"}, limits: s.Limits(), loaded: map[*byte]value{},
			store: store{source: s, graph: name, content: content, wanted: weights, room: limit.Machine()},
		}
		defer m.store.close()
		g, err = m.read(content.Bytes)
		return err
	})
	return g, s.Fault(name, err)
}

// model is the state of one reading.
type model struct {
	wire.Decoder
	store  store
	limits limit.Limits
	opset  int64
	// made counts the nodes and values so far.
	made int
	// waiting counts the nodes whose lowering waits for that of a later one.
	waiting int
	// loaded has the large tensors by their first byte, since a loop's body may be lowered again.
	loaded map[*byte]value
	// refused is set once anything has been, after which types and ranks may be missing.
	refused bool
	// softmaxes has the operand of each result of a softmax.
	softmaxes map[value]lines
}

// fault carries an error from the depths of a lowering, by panic, to read.
type fault struct{ error }

func (m *model) fail(err error) {
	if m.Err != nil {
		err = m.Err // Damage is the cause of whatever seems to be missing.
	}
	panic(fault{err})
}

func (m *model) read(data []byte) (g *graph.Graph, err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case fault:
			g, err = nil, caught.error
		default:
			panic(caught)
		}
	}()
	g = &graph.Graph{Format: graph.ONNX}
	main := m.header(data, g)
	c := census{model: m, graphBytes: int64(len(data) - len(main)), operators: map[string]int{}}
	c.graph(main, 0)
	m.store.expect(c.weightBytes)

	top := m.open(main, nil)
	if len(top.outputs) == 0 {
		m.fail(errors.New("the ONNX model has no outputs"))
	}
	for _, input := range top.inputs {
		top.declareInput(input)
	}
	top.lower()
	for i, output := range top.outputs {
		g.OutputNames = append(g.OutputNames, string(m.Find(output, infoName).Bytes))
		top.declareOutput(i, output)
	}
	if len(m.softmaxes) > 0 {
		liftFloors(top.block, map[value]bool{})
	}
	g.Main, g.Operators, g.WeightBytes = top.block, c.operators, m.store.held
	return g, m.Err
}

// header reads all that is outside the graph, and returns the graph's message.
func (m *model) header(data []byte, g *graph.Graph) (main []byte) {
	graphs, outside := 0, int64(0)
	for f := range m.Fields(data) {
		if f.Number == modelGraph {
			main = f.Bytes
			graphs++
			continue
		}
		outside += fieldBytes(f)
		m.checkGraphBytes(outside)
		switch f.Number {
		case modelOpsets:
			if isStandard(m.Find(f.Bytes, opsetDomain).Bytes) {
				m.opset = m.Find(f.Bytes, opsetVersion).Int()
			}
		case modelMetadata:
			if g.Metadata == nil {
				g.Metadata = map[string]string{}
			}
			m.spend()
			g.Metadata[string(m.Find(f.Bytes, entryKey).Bytes)] = string(m.Find(f.Bytes, entryValue).Bytes)
		}
	}
	if graphs != 1 || m.Err != nil {
		m.fail(fmt.Errorf("the ONNX model has %d graphs, want one", graphs))
	}
	return main
}

func isStandard(domain []byte) bool { return len(domain) == 0 || string(domain) == "ai.onnx" }

// errNoOpset is what a file that is cut short after its graph comes to.
var errNoOpset = errors.New("the ONNX model is damaged or cut short: it names no opset")

// spend counts a node or a value. An operator of the file takes a few of each, so this bounds only
// what the limit on operators cannot: endless lists of inputs, outputs or weights.
func (m *model) spend() {
	const perOperator, slack = 8, 1000
	if m.made++; (m.made-slack)/perOperator > m.limits.Operators {
		m.fail(limit.Errorf("the graph has more values than fit the limit of %d operators", m.limits.Operators))
	}
}
