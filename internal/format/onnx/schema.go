package onnx

import (
	"strconv"

	"github.com/tholepin/thole/tensor"
)

// The numbers of the fields that are read, by message, from onnx.proto.
const (
	modelIRVersion, modelGraph, modelOpsets, modelMetadata = 1, 7, 8, 14
	opsetDomain, opsetVersion                              = 1, 2
	entryKey, entryValue                                   = 1, 2

	graphNode, graphInitializer, graphInput, graphOutput, graphSparse = 1, 5, 11, 12, 15
	nodeInput, nodeOutput, nodeType, nodeAttribute, nodeDomain        = 1, 2, 4, 5, 7
	attributeName, attributeKind                                      = 1, 20

	infoName, infoType, typeTensor, typeElement, typeShape, shapeDim, dimValue = 1, 2, 1, 1, 2, 1, 1

	tensorDims, tensorType, tensorName, tensorExternal, tensorLocation = 1, 2, 8, 13, 14
	tensorFloats, tensorInt32s, tensorInt64s, tensorRaw, tensorDoubles = 4, 5, 7, 9, 10
)

// kind is the type of an attribute. Its value is in the field with the next number.
type kind int

const (
	floatKind kind = iota + 1
	intKind
	textKind
	tensorKind
	graphKind
	floatsKind
	intsKind
	textsKind
)

// element is ONNX's code for an element type.
type element int64

const (
	float32Element  element = 1
	uint8Element    element = 2
	float16Element  element = 10
	bfloat16Element element = 16
)

var elements = [...]struct {
	name  string
	dtype tensor.DType
}{
	{"undefined", 0}, {"float32", tensor.Float32}, {"uint8", tensor.Uint8}, {"int8", tensor.Int8},
	{"uint16", tensor.Uint16}, {"int16", tensor.Int16}, {"int32", tensor.Int32}, {"int64", tensor.Int64},
	{"string", 0}, {"bool", tensor.Bool}, {"float16", tensor.Float32}, {"float64", tensor.Float64},
	{"uint32", 0}, {"uint64", 0}, {"complex64", 0}, {"complex128", 0}, {"bfloat16", tensor.Float32},
	{"float8e4m3fn", 0}, {"float8e4m3fnuz", 0}, {"float8e5m2", 0}, {"float8e5m2fnuz", 0}, {"uint4", 0}, {"int4", 0},
}

// dtype returns the type in which Thole holds such elements, or 0 if it has none.
func (e element) dtype() tensor.DType {
	if e < 0 || e >= element(len(elements)) {
		return 0
	}
	return elements[e].dtype
}

func (e element) isHalf() bool { return e == float16Element || e == bfloat16Element }

func (e element) String() string {
	if e < 0 || e >= element(len(elements)) {
		return strconv.FormatInt(int64(e), 10)
	}
	return elements[e].name
}
