package paddle

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tholepin/thole/internal/format"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole/internal/graph"
)

// The functions in this file write small model files, valid or not.

// Paddle's codes for element types.
const (
	codeBool    = 0
	codeInt64   = 3
	codeFloat32 = 5
	codeInt8    = 21
	codeUint32  = 37
)

func message(number protowire.Number, fields ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(fields...))
}

func text(number protowire.Number, value string) []byte { return message(number, []byte(value)) }

func varints(number protowire.Number, values ...int64) []byte {
	var data []byte
	for _, value := range values {
		data = protowire.AppendVarint(protowire.AppendTag(data, number, protowire.VarintType), uint64(value))
	}
	return data
}

func encodeBlock(fields ...[]byte) []byte { return message(1, fields...) }

func encodeTensorDesc(code int64, dims []int64) []byte {
	return slices.Concat(varints(1, code), varints(2, dims...))
}

func encodeVar(name string, persistable, code int64, dims ...int64) []byte {
	const denseTensor = 7
	varType := message(2, varints(1, denseTensor), message(3, message(1, encodeTensorDesc(code, dims))))
	return message(3, text(1, name), varType, varints(3, persistable))
}

// encodeVars declares float32 variables of no known shape.
func encodeVars(names string) []byte {
	var data []byte
	for name := range strings.FieldsSeq(names) {
		data = append(data, encodeVar(name, 0, codeFloat32)...)
	}
	return data
}

func encodeParameter(name string, code int64, dims ...int64) []byte {
	return encodeVar(name, 1, code, dims...)
}

// encodeOp takes an operator as "sum X=a,b -> Out=c".
func encodeOp(line string, attributes ...[]byte) []byte {
	words := strings.Fields(line)
	fields, side := [][]byte{text(3, words[0])}, protowire.Number(1)
	for _, word := range words[1:] {
		slot, variables, isSlot := strings.Cut(word, "=")
		if !isSlot {
			side = 2
			continue
		}
		content := text(1, slot)
		for name := range strings.FieldsFuncSeq(variables, func(r rune) bool { return r == ',' }) {
			content = append(content, text(2, name)...)
		}
		fields = append(fields, message(side, content))
	}
	return message(4, append(fields, attributes...)...)
}

func encodeAttr(name string, kind int64, value ...[]byte) []byte {
	return message(4, text(1, name), varints(2, kind), slices.Concat(value...))
}

func subBlock(index int64) []byte { return encodeAttr("sub_block", attrBlock, varints(12, index)) }

// adder returns a ProgramDesc that adds parameters to its input.
func adder(names string, declarations ...[]byte) []byte {
	return encodeBlock(slices.Concat(declarations...),
		encodeOp("feed -> Out=x"), encodeOp("sum X=x,"+names+" -> Out=y"), encodeOp("fetch X=y"))
}

// encodeRecord returns the record of a tensor without a LoD.
func encodeRecord(code int64, dims []int64, elements any) []byte {
	desc := encodeTensorDesc(code, dims)
	data, err := binary.Append(append(binary.LittleEndian.AppendUint32(make([]byte, 16), uint32(len(desc))), desc...),
		binary.LittleEndian, elements)
	if err != nil {
		panic(err)
	}
	return data
}

func floatRecord(elements ...float32) []byte {
	return encodeRecord(codeFloat32, []int64{int64(len(elements))}, elements)
}

const pairType = `{"#":"0.t_dtensor","D":[{"#":"0.t_f32"},[-1,2],"NCHW",[],0]}`

// jsonValues declares values by id. "3*2" is a list of two, and "3?" has no type.
func jsonValues(key, ids string) string {
	var values []string
	for id := range strings.FieldsSeq(ids) {
		valueType := pairType
		if before, isList := strings.CutSuffix(id, "*2"); isList {
			id, valueType = before, `{"#":"0.t_vec","D":[`+pairType+","+pairType+"]}"
		} else if before, isNull := strings.CutSuffix(id, "?"); isNull {
			id, valueType = before, `{"#":"NULL"}`
		}
		values = append(values, fmt.Sprintf(`{%q:%s,"TT":%s}`, key, id, valueType))
	}
	return strings.Join(values, ",")
}

// jsonOp takes an operator as "1.add 1 2 -> 3", and then its attributes and regions.
func jsonOp(line string, parts ...string) string {
	line, results, _ := strings.Cut(line, "->")
	words := strings.Fields(line)
	var operands, attributes, regions []string
	for _, id := range words[1:] {
		operands = append(operands, `{"%":`+id+"}")
	}
	for _, part := range parts {
		if strings.HasPrefix(part, `{"AT"`) {
			attributes = append(attributes, part)
		} else {
			regions = append(regions, part)
		}
	}
	return fmt.Sprintf(`{"#":%q,"A":[%s],"I":[%s],"O":[%s],"regions":[%s]}`, words[0], strings.Join(attributes, ","),
		strings.Join(operands, ","), jsonValues("%", results), strings.Join(regions, ","))
}

func jsonAttr(name, tag, value string) string {
	return fmt.Sprintf(`{"AT":{"#":%q,"D":%s},"N":%q}`, tag, value, name)
}

func jsonRegion(args string, ops ...string) string {
	return `{"#":"region","blocks":[{"#":"block","args":[` + jsonValues("#", args) + `],"ops":[` + strings.Join(ops, ",") + "]}]}"
}

func jsonParameter(id, name string) string {
	return fmt.Sprintf(`{"#":"p","A":[0,1,1,%q],"O":%s,"OA":[1,0,1]}`, name, jsonValues("%", id))
}

func jsonFetch(id string) string { return jsonOp("1.fetch "+id, jsonAttr("name", "0.a_str", `"out"`)) }

// jsonProgram returns a PIR file whose input x is value 1.
func jsonProgram(ops ...string) []byte {
	input := jsonOp("1.data -> 1", jsonAttr("name", "0.a_str", `"x"`))
	return []byte(`{"base_code":{"magic":"pir","trainable":true,"version":1},"program":{"regions":[` +
		jsonRegion("", append([]string{input}, ops...)...) + "]}}")
}

// files maps paths to contents.
type files map[string][]byte

func (f files) source(path string) format.Source {
	fsys := fstest.MapFS{}
	for name, data := range f {
		fsys[name] = &fstest.MapFile{Data: data}
	}
	return format.FromFS(fsys, path)
}

func readGraph(data ...[]byte) (*graph.Graph, error) {
	return files{"graph": slices.Concat(data...)}.source("graph").ReadGraph()
}

func mustReadGraph(t *testing.T, data ...[]byte) *graph.Graph {
	t.Helper()
	g, err := readGraph(data...)
	require.NoError(t, err)
	return g
}

// requireFault checks that err names a file, once, and gives a cause.
func requireFault(t *testing.T, err error, path, cause string) {
	t.Helper()
	var fault *format.FileError
	require.ErrorAs(t, err, &fault)
	require.Equal(t, path, fault.Path)
	require.ErrorContains(t, fault.Err, cause)
	require.Equal(t, path+": "+fault.Err.Error(), err.Error())
}
