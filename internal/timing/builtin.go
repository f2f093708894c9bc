package timing

import (
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"testing/fstest"

	"google.golang.org/protobuf/encoding/protowire"
)

// BuiltInName stands for BuiltIn in a report. It changes with the network, so that times under one name compare.
const BuiltInName = "built-in network 1"

// BuiltIn returns the folder of a network with seeded weights, whose input "x" is a picture of any size,
// declared as 224x224. It has the kinds of convolution that mobile models spend their time in.
func BuiltIn() fs.FS {
	n := network{last: "x", channels: 3, random: rand.New(rand.NewPCG(1, 1))}
	n.conv("stem", 16, 3, 2, 1)
	for i, block := range []struct{ channels, size, stride int }{
		{32, 3, 1}, {64, 3, 2}, {64, 3, 1}, {128, 3, 2}, {128, 3, 1}, {256, 3, 2}, {256, 5, 1}, {256, 5, 1},
	} {
		n.conv(fmt.Sprint("depthwise", i+1), n.channels, block.size, block.stride, n.channels)
		n.conv(fmt.Sprint("pointwise", i+1), block.channels, 1, 1, 1)
	}
	n.conv("dense", 96, 3, 1, 1)
	n.add("GlobalAveragePool", "pool", nil)
	n.conv("classes", 1000, 1, 1, 1)

	var shape []byte
	for _, size := range []int{1, 3, 224, 224} {
		shape = append(shape, field(1, number(1, size))...)
	}
	input := field(11, text(1, "x"), field(2, field(1, number(1, onnxFloat), field(2, shape))))
	const irVersion, opset = 8, 14
	model := slices.Concat(number(1, irVersion), field(7, n.graph, input, field(12, text(1, n.last))), field(8, number(2, opset)))
	return fstest.MapFS{"model.onnx": {Data: model}}
}

// ONNX's codes for float32 elements, and for attributes of one integer and of several.
const onnxFloat, onnxInt, onnxInts = 1, 2, 7

// network writes a chain of layers as the fields of ONNX's GraphProto. The numbers are those of onnx.proto.
type network struct {
	graph    []byte
	last     string
	channels int
	random   *rand.Rand
}

func (n *network) add(operator, name string, more []byte) {
	n.graph = append(n.graph, field(1, text(1, n.last), text(2, name), text(4, operator), more)...)
	n.last = name
}

// conv adds a convolution and a ReLU. The weights keep the size of the values, so none becomes denormal.
func (n *network) conv(name string, channels, size, stride, groups int) {
	depth := n.channels / groups * size * size
	var weights []byte
	for range channels * depth {
		weights = protowire.AppendFixed32(weights, math.Float32bits(float32(n.random.NormFloat64()*math.Sqrt(2/float64(depth)))))
	}
	dims := number(1, channels, n.channels/groups, size, size)
	n.graph = append(n.graph, field(5, dims, number(2, onnxFloat), text(8, name+".weight"), field(9, weights))...)
	n.add("Conv", name+".sum", slices.Concat(
		text(1, name+".weight"),
		field(5, text(1, "group"), number(3, groups), number(20, onnxInt)),
		field(5, text(1, "strides"), number(8, stride, stride), number(20, onnxInts)),
		field(5, text(1, "pads"), number(8, size/2, size/2, size/2, size/2), number(20, onnxInts)),
	))
	n.add("Relu", name, nil)
	n.channels = channels
}

func field(id protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, id, protowire.BytesType), slices.Concat(parts...))
}

func text(id protowire.Number, value string) []byte { return field(id, []byte(value)) }

func number(id protowire.Number, values ...int) (encoded []byte) {
	for _, value := range values {
		encoded = protowire.AppendVarint(protowire.AppendTag(encoded, id, protowire.VarintType), uint64(value))
	}
	return encoded
}
