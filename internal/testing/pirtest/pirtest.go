// Package pirtest writes small PIR graphs for tests and benchmarks. Values are known by number, and
// all are declared as float32 matrices.
package pirtest

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"strings"
	"testing/fstest"
)

const graphFile = "inference.json"

const matrix = `{"#":"0.t_dtensor","D":[{"#":"0.t_f32"},[-1,2],"NCHW",[],0]}`

func operator(name, result string, operands []int, attrs []string, more string) string {
	var in []string
	for _, id := range operands {
		in = append(in, fmt.Sprintf(`{"%%":%d}`, id))
	}
	return fmt.Sprintf(`{"#":%q,"A":[%s],"I":[%s],"O":[%s]%s}`, name, strings.Join(attrs, ","), strings.Join(in, ","), result, more)
}

func declare(id int, kind string) string { return fmt.Sprintf(`{"%%":%d,"TT":%s}`, id, kind) }

func attribute(name, kind string, value any) string {
	return fmt.Sprintf(`{"N":%q,"AT":{"#":%q,"D":%v}}`, name, kind, value)
}

func named(name string) string { return attribute("name", "0.a_str", fmt.Sprintf("%q", name)) }

// Op writes an operator with one result. An operand of 0 is absent.
func Op(name string, result int, operands ...int) string {
	return operator("1."+name, declare(result, matrix), operands, nil, "")
}

// Input writes one of the model's inputs.
func Input(name string, result int) string {
	return operator("1.data", declare(result, matrix), nil, []string{named(name)}, "")
}

// Parameter writes a value that [WithWeights] stores.
func Parameter(name string, result int) string {
	return operator("0.parameter", declare(result, matrix), nil, []string{attribute("parameter_name", "0.a_str", fmt.Sprintf("%q", name))}, "")
}

// Fetch writes one of the model's outputs.
func Fetch(name string, column, id int) string {
	const unread = 1 << 30
	return operator("1.fetch", declare(unread+column, matrix), []int{id}, []string{named(name), attribute("col", "0.a_i32", column)}, "")
}

// Full writes a constant of a shape such as "[2,3]".
func Full(result int, shape string, value float64) string {
	return operator("1.full", declare(result, matrix), nil, []string{attribute("shape", "1.a_intarray", shape), attribute("value", "0.a_f64", value)}, "")
}

// List writes a list of values, for an operator such as concat.
func List(result int, items ...int) string {
	kinds := strings.Repeat(","+matrix, len(items))[1:]
	return operator("0.combine", declare(result, `{"#":"0.t_vec","D":[`+kinds+`]}`), items, nil, "")
}

// Loop writes a loop that carries one value, which its body knows as -result.
func Loop(result, condition, carried int, body ...string) string {
	region := fmt.Sprintf(`,"regions":[{"#":"r","blocks":[{"#":"b","args":[{"#":%d,"TT":%s}],"ops":[%s]}]}]`, -result, matrix, strings.Join(body, ","))
	return operator("1.while", declare(result, matrix), []int{condition, carried}, nil, region)
}

// Yield ends a loop's body with its next condition and value.
func Yield(condition, carried int) string {
	return operator("2.yield", "", []int{condition, carried}, nil, "")
}

// Files returns the folder of a model.
func Files(ops ...string) fs.FS {
	graph := `{"base_code":{"magic":"pir","version":1},"program":{"regions":[{"#":"r","blocks":[{"#":"b","args":[],"ops":[` +
		strings.Join(ops, ",") + `]}]}]}}`
	return fstest.MapFS{graphFile: {Data: []byte(graph)}}
}

// OnX returns the folder of a model whose input "x" is value 1, and whose first output is value 2.
func OnX(ops ...string) fs.FS {
	return Files(Input("x", 1), strings.Join(ops, ","), Fetch("y", 0, 2))
}

// WithWeights returns the folder of a model with the elements of its one parameter, two to a row.
func WithWeights(files fs.FS, elements []float32) fs.FS {
	// The protobuf has the type float32 and then each dimension.
	description := append(binary.AppendUvarint([]byte{0x08, 5, 0x10}, uint64(len(elements)/2)), 0x10, 2)
	const versionsAndLoD = 16
	record := binary.LittleEndian.AppendUint32(make([]byte, versionsAndLoD), uint32(len(description)))
	record, _ = binary.Append(append(record, description...), binary.LittleEndian, elements)
	graph, _ := fs.ReadFile(files, graphFile)
	return fstest.MapFS{graphFile: {Data: graph}, "inference.pdiparams": {Data: record}}
}
