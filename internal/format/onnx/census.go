package onnx

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format/wire"
)

// census counts a graph's operators and bytes, and holds them to the limits before anything is built.
type census struct {
	*model
	// graphBytes leaves out the elements of initializers and of Constant nodes.
	graphBytes, weightBytes int64
	nodes                   int
	operators               map[string]int
	names                   wire.Names
}

// fieldBytes is the least that a field takes in the file.
func fieldBytes(f wire.Field) int64 { return framing(f) + int64(len(f.Bytes)) }

// framing is fieldBytes without the content of a message or a text.
func framing(f wire.Field) int64 {
	return int64(protowire.SizeTag(f.Number) + protowire.SizeVarint(uint64(len(f.Bytes))))
}

func (m *model) checkGraphBytes(count int64) {
	if count > m.limits.GraphBytes {
		m.fail(limit.Errorf("the graph, without its weights, has more than the limit of %s", limit.Bytes(m.limits.GraphBytes)))
	}
}

func (c *census) count(bytes int64) {
	c.graphBytes += bytes
	c.checkGraphBytes(c.graphBytes)
}

func (c *census) graph(message []byte, depth int) {
	if depth > c.limits.Nesting {
		c.fail(limit.Errorf("control flow is nested more than %d deep", c.limits.Nesting))
	}
	for f := range c.Fields(message) {
		c.count(framing(f))
		switch f.Number {
		case graphNode:
			c.node(f.Bytes, depth)
		case graphInitializer:
			c.tensor(f.Bytes)
		default:
			c.count(int64(len(f.Bytes)))
		}
	}
	if c.Err != nil {
		c.fail(c.Err)
	}
}

func (c *census) node(message []byte, depth int) {
	if c.nodes++; c.nodes > c.limits.Operators {
		c.fail(limit.Errorf("the graph has more than %d operators", c.limits.Operators))
	}
	var name, domain []byte
	for f := range c.Fields(message) {
		switch f.Number {
		case nodeAttribute:
			c.count(framing(f))
			c.attribute(f.Bytes, depth)
			continue
		case nodeType:
			name = f.Bytes
		case nodeDomain:
			domain = f.Bytes
		}
		c.count(fieldBytes(f))
	}
	c.operators[c.names.Intern(qualified(domain, name))]++
}

// qualified returns the name by which users know an operator.
func qualified(domain, name []byte) []byte {
	if isStandard(domain) {
		return name
	}
	return []byte(string(domain) + "." + string(name))
}

func (c *census) attribute(message []byte, depth int) {
	for f := range c.Fields(message) {
		c.count(framing(f))
		switch kind(f.Number - 1) {
		case tensorKind:
			c.tensor(f.Bytes)
		case graphKind:
			c.graph(f.Bytes, depth+1)
		default:
			c.count(int64(len(f.Bytes)))
		}
	}
}

func (c *census) tensor(message []byte) {
	for f := range c.Fields(message) {
		switch f.Number {
		case tensorRaw, tensorFloats, tensorDoubles, tensorInt32s, tensorInt64s:
			c.weightBytes += fieldBytes(f)
		default:
			c.count(fieldBytes(f))
		}
	}
}
