package paddle

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

func jsonFull(id, shape, value, dtype string) string {
	return jsonOp("1.full -> "+id, jsonAttr("shape", "1.a_intarray", shape),
		jsonAttr("value", "0.a_f64", value), jsonAttr("dtype", "1.a_dtype", `"`+dtype+`"`))
}

func lastNode(block *graph.Block) *graph.Node { return block.Nodes[len(block.Nodes)-1] }

func TestPIRRuleNamesSlotsAndAttributes(t *testing.T) {
	g := mustReadGraph(t, jsonProgram(
		jsonParameter("2", "w"),
		jsonOp("1.matmul 1 2 -> 3 4", jsonAttr("transpose_y", "0.a_bool", "true"), jsonAttr("struct_name", "0.a_str", `"/Linear/"`)),
		jsonFetch("3"),
	))
	requireListing(t, g, "block(x)\nmatmul_v2(X=x Y=w) -> Out=%3 result 1=%4\nyield(%3)")
	node := g.Main.Nodes[0]
	require.Equal(t, graph.PIR, g.Format)
	require.Equal(t, []string{"out"}, g.OutputNames)
	require.Equal(t, graph.Attrs{"trans_y": true}, node.Attrs)
	require.Equal(t, "matmul", node.Source)
	require.Equal(t, graph.LatestVersion, node.Version)
	require.Equal(t, &graph.Value{Name: "w", DType: tensor.Float32, Shape: tensor.Shape{-1, 2}}, node.Inputs["Y"][0])
}

func TestPIRTypes(t *testing.T) {
	for declared, want := range map[string]graph.Value{
		`{"#":"0.t_dtensor","D":[{"#":"0.t_bf16"},[],"NCHW",[],0]}`:        {DType: tensor.Float32, Shape: tensor.Shape{}},
		`{"D":[{"#":"0.t_i64"},[-1],"NCHW",[[0,2]],0],"#":"0.t_dtensor"}`:  {DType: tensor.Int64, Shape: tensor.Shape{-1}, LoDLevels: 1},
		`{"#":"1.t_dense_tensor_array","D":[{"#":"0.t_f32"},[2],"NCHW"]}`:  {},
		`{"#":"0.t_dtensor","D":[{"#":"0.t_fp8_e4m3fn"},[1],"NCHW",[],0]}`: {Shape: tensor.Shape{1}},
	} {
		want.Name = "x"
		g := mustReadGraph(t, bytes.ReplaceAll(jsonProgram(jsonFetch("1")), []byte(pairType), []byte(declared)))
		require.Equal(t, &want, g.Main.Args[0])
	}
}

func TestPIRAttributes(t *testing.T) {
	for tagged, want := range map[string]any{
		`"#":"0.a_i64","D":9223372036854775807`:                           int64(math.MaxInt64),
		`"#":"0.a_f32","D":0.1`:                                           float64(float32(0.1)),
		`"D":1e-05,"#":"0.a_f64"`:                                         1e-5,
		`"#":"0.a_f64","VD":"-INF"`:                                       math.Inf(-1),
		`"#":"0.a_f32","VD":"INF"`:                                        math.Inf(1),
		`"#":"0.a_str","D":"a\u00e9\""`:                                   `aé"`,
		`"#":"0.a_c128","D":[1.0,2.0]`:                                    complex(1, 2),
		`"#":"0.a_array","D":[]`:                                          []int64{},
		`"#":"0.a_array","D":[{"#":"0.a_str","D":"a"}]`:                   []string{"a"},
		`"#":"0.a_array","D":[{"#":"0.a_i32","D":1},{"VD":"INF"}]`:        []float64{1, math.Inf(1)},
		`"#":"0.a_array","D":[{"#":"0.a_c64","D":[0,1]},{"D":2}]`:         []complex128{1i, 2},
		`"#":"1.a_intarray","D":[-1,3]`:                                   []int64{-1, 3},
		`"#":"1.a_scalar","D":["int64",5]`:                                int64(5),
		`"#":"1.a_scalar","D":["complex64",[1,2]]`:                        complex(1, 2),
		`"#":"1.a_dtype","D":"int32"`:                                     tensor.Int32,
		`"#":"1.a_dtype","D":"float16"`:                                   tensor.Float32,
		`"#":"1.a_dtype","D":"Undefined(ALL_DTYPE)"`:                      tensor.DType(0),
		`"#":"1.a_dtype","D":"uint32"`:                                    "uint32",
		`"#":"1.a_place","D":[0,0,""]`:                                    nil,
		`"#":"0.a_array","D":[{"#":"0.a_array","D":[{"D":1}]},{"D":"a"}]`: nil,
	} {
		g := mustReadGraph(t, jsonProgram(jsonOp("1.bmm 1 -> 2", `{"AT":{`+tagged+`},"N":"a"}`), jsonFetch("2")))
		require.Equal(t, want, g.Main.Nodes[0].Attrs["a"], tagged)
	}
	g := mustReadGraph(t, jsonProgram(jsonOp("1.bmm 1 -> 2", `{"AT":{"#":"0.a_f64","VD":"NaN"},"N":"a"}`), jsonFetch("2")))
	require.True(t, math.IsNaN(g.Main.Nodes[0].Attrs["a"].(float64)))
}

func TestLiteralOperandsBecomeAttributes(t *testing.T) {
	intArray := jsonOp("1.full_int_array -> 2", jsonAttr("value", "0.a_array", `[{"#":"0.a_i64","D":7},{"#":"0.a_i64","D":-1}]`))
	two, three := jsonFull("8", "[]", "2.0", "int64"), jsonFull("9", "[1]", "3.0", "int32")
	for name, test := range map[string]struct {
		ops  []string
		want any // nil if the operand must stay an input
	}{
		"array":           {[]string{intArray}, []int64{7, -1}},
		"integer":         {[]string{jsonFull("2", "[1]", "-2.7", "int32")}, int64(-2)},
		"float32":         {[]string{jsonFull("2", "[]", "0.1", "float32")}, float64(float32(0.1))},
		"float64":         {[]string{jsonFull("2", "[]", "0.1", "float64")}, 0.1},
		"bool":            {[]string{jsonFull("2", "[]", "2.0", "bool")}, true},
		"repeated":        {[]string{jsonFull("2", "[2]", "4.0", "int64")}, []int64{4, 4}},
		"empty":           {[]string{jsonFull("2", "[0]", "4.0", "int64")}, []int64{}},
		"list":            {[]string{two, three, jsonOp("0.combine 8 9 -> 2*2")}, []int64{2, 3}},
		"partly computed": {[]string{two, jsonOp("0.combine 8 1 -> 2*2")}, nil},
		"computed":        {[]string{jsonOp("1.bmm 1 1 -> 2")}, nil},
		"overwritten":     {[]string{intArray, jsonOp("1.bmm_ 2 1 -> 8")}, nil},
		"huge":            {[]string{jsonFull("2", "[1000000000000]", "4.0", "int64")}, nil},
		"out of range":    {[]string{jsonFull("2", "[]", "1e19", "int64")}, nil},
	} {
		g := mustReadGraph(t, jsonProgram(append(test.ops, jsonOp("1.conv2d_transpose 1 1 2 -> 3"), jsonFetch("3"))...))
		node := lastNode(g.Main)
		require.Equal(t, test.want, node.Attrs["output_size"], name)
		require.Equal(t, test.want == nil, len(node.Inputs["output_size"]) > 0, name)
	}
}

func TestLiteralsInLoops(t *testing.T) {
	reader := jsonOp("1.conv2d_transpose 1 1 2 -> 3")
	attribute := func(body ...string) any {
		g := mustReadGraph(t, jsonProgram(jsonFull("2", "[]", "5.0", "int64"),
			jsonOp("1.while 1", jsonRegion("", append(body, jsonOp("2.yield 1"))...)), jsonFetch("1")))
		return lastNode(g.Main).Blocks[0].Nodes[0].Attrs["output_size"]
	}
	require.Equal(t, int64(5), attribute(reader))
	require.Nil(t, attribute(reader, jsonOp("1.bmm_ 2 1 -> 4")), "the next iteration reads another value")
}

func TestPIRListsAndAbsentOperands(t *testing.T) {
	requireListing(t, mustReadGraph(t, jsonProgram(
		jsonOp("1.bmm 1 0 -> 2*2 3?"),
		jsonOp("0.split 2 -> 4 5"),
		jsonOp("0.slice 2 -> 6", jsonAttr("index", "0.a_i32", "1")),
		jsonOp("0.combine 6 4 -> 7*2"),
		jsonOp("1.shadow_feed 5 -> 8"),
		jsonOp("1.bmm 7 3 0 -> 9"),
		jsonFetch("8"),
	)), `
		block(x)
		bmm(X=x) -> Out=%2,%2' result 1=%3
		bmm(X=%2',%2) -> Out=%9
		yield(%2')`)
}

func TestOperatorsInPlace(t *testing.T) {
	g := mustReadGraph(t, jsonProgram(jsonOp("1.bmm_ 1 1 -> 2"), jsonFetch("1"), jsonOp("1.bmm_ 2 1 -> 3"), jsonFetch("1"), jsonFetch("2")))
	requireListing(t, g, `
		block(x)
		bmm(X=x Y=x) -> Out=%2
		bmm(X=%2 Y=%2) -> Out=%3
		yield(%2,%3,%3)`)
	require.Equal(t, "bmm_", g.Main.Nodes[0].Source)
}

func TestOverwrittenOperand(t *testing.T) {
	first, second := &variable{}, &variable{}
	operands := [][]*variable{{first}, {second}}
	for name, want := range map[string]*variable{
		"add": nil, "add_": first, "where_": second, "assign_out_": second,
		"batch_norm_": nil, "rnn_": nil, "fake_quantize_moving_average_abs_max_": nil,
	} {
		require.Same(t, want, overwritten(name, operands), name)
	}
	require.Nil(t, overwritten("where_", operands[:1]))
}

func TestUnknownPIROperatorsKeepTheirNames(t *testing.T) {
	// In a legacy file, mul is an operator of the registry.
	for name, source := range map[string]string{"1.mul": "mul", "3.bmm": "custom_op.bmm", "2.stack_create": "cf.stack_create", "9.odd": "9.odd"} {
		node := mustReadGraph(t, jsonProgram(jsonOp(name+" 1 1 1 -> 2 3"), jsonFetch("3"))).Main.Nodes[0]
		require.Equal(t, source, node.Source)
		require.Equal(t, unknownType(source), node.Type)
	}
}

func TestPIRBuiltins(t *testing.T) {
	state := strings.Replace(jsonOp("1.data -> 4", jsonAttr("name", "0.a_str", `"state"`)), `"I"`,
		`"OA":[`+jsonAttr("persistable", "0.a_array", `[{"#":"0.a_bool","D":true}]`)+`],"I"`, 1)
	p, err := readPIR(jsonProgram(
		jsonOp("0.parameter -> 2", jsonAttr("parameter_name", "0.a_str", `"w"`)),
		jsonOp("0.constant -> 3", jsonAttr("value", "0.a_tensorname", `"folded"`)),
		state,
		jsonOp("0.constant -> 5", jsonAttr("value", "0.a_f32", "1.5")),
		jsonParameter("6", "w"),
		strings.Replace(jsonParameter("9", "dropout_state"), `"OA":[1,`, `"OA":[0,`, 1),
		jsonOp("1.feed -> 7", jsonAttr("name", "0.a_str", `"first"`), jsonAttr("col", "0.a_i32", "-1")),
		jsonOp("1.bmm 2 6 -> 8"),
		jsonOp("0.set_parameter 8"),
		jsonOp("0.shadow_output 8", jsonAttr("output_name", "0.a_str", `"y"`)),
	), defaults)
	require.NoError(t, err)
	requireListing(t, p.graph, "block(first,x)\nfill_constant() -> Out=%5\nbmm(X=w Y=w) -> Out=%8\nyield(%8)")
	require.Equal(t, []string{"y"}, p.graph.OutputNames)
	require.Len(t, p.parameters, 3)
	require.Contains(t, p.parameters, "folded")
	require.Contains(t, p.parameters, "state")
}

// pirLoop is a while whose body holds an if, one branch of which overwrites an outer value.
func pirLoop() []byte {
	return jsonProgram(
		jsonParameter("2", "w"),
		jsonOp("1.bmm 1 2 -> 3"),
		jsonOp("1.while 1 3 -> 4", jsonRegion("-1",
			jsonOp("1.if -1 -> 5",
				jsonRegion("", jsonOp("2.yield 2")),
				jsonRegion("", jsonOp("1.bmm_ 3 -1 -> 6"), jsonOp("2.yield -1"))),
			jsonOp("2.yield 1 5"))),
		jsonFetch("4"), jsonFetch("3"),
	)
}

func TestPIRControlFlow(t *testing.T) {
	requireListing(t, mustReadGraph(t, pirLoop()), `
		block(x)
		bmm(X=x Y=w) -> Out=%3
		while(Condition=x X=%3,%3) -> Out=%4,%3'
			block(%-1,%3'')
			conditional_block(Cond=%-1) -> Out=%5,%3'''
				block()
				yield(w,%3'')
				block()
				bmm(X=%3'' Y=%-1) -> Out=%6
				yield(%-1,%6)
			yield(x,%5,%3''')
		yield(%4,%3')`)
}

func TestReformattedJSON(t *testing.T) {
	var indented bytes.Buffer
	require.NoError(t, json.Indent(&indented, pirLoop(), "", "\t"))
	require.Equal(t, mustReadGraph(t, pirLoop()), mustReadGraph(t, []byte("\ufeff\r\n"), indented.Bytes(), []byte("\n")))
}

func TestMalformedPIR(t *testing.T) {
	tower := jsonOp("1.bmm 1")
	for range defaults.Nesting + 1 {
		tower = jsonOp("1.if 1", jsonRegion("", tower))
	}
	yield := func(operands string) string { return jsonRegion("", jsonOp("2.yield "+operands)) }
	longList := strings.Replace(jsonOp("1.bmm 1 -> 2*2"), pairType, strings.Repeat("{},", 1000)+"{}", 1)
	longLiteral := jsonOp("1.full_int_array -> 2", jsonAttr("value", "0.a_array", "["+strings.Repeat("1,", 1000)+"1]"))
	longShape := `{"#":"0.t_dtensor","D":[{"#":"0.t_f32"},[` + strings.Repeat("1,", 64) + "1]]}"
	for cause, data := range map[string][]byte{
		"more numbers than the file has":   jsonProgram(append([]string{longLiteral}, slices.Repeat([]string{jsonOp("1.reshape 1 2")}, 20)...)...),
		"declared with 65 dimensions":      jsonProgram(strings.Replace(jsonOp("1.bmm 1 -> 2"), pairType, longShape, 1)),
		"more tensors than the file has":   jsonProgram(longList, jsonOp("1.odd"+strings.Repeat(" 2", 1000))),
		"not a Paddle graph":               []byte(`{"architectures": ["x"], "id": null}`),
		"the program has 0 blocks":         []byte(`{"base_code":{"magic":"pir"}}`),
		"values are nested more than":      []byte(`{"a":` + strings.Repeat("[", 1<<20)),
		"after top-level value":            append(jsonProgram(jsonFetch("1")), "{}"...),
		"damaged":                          []byte(`{"a":]}`),
		"not a number that a float64":      jsonProgram(jsonOp("1.bmm", jsonAttr("a", "0.a_f64", "1e999"))),
		"is not INF":                       jsonProgram(jsonOp("1.bmm", `{"AT":{"VD":"many"}}`)),
		"fetches no output":                jsonProgram(),
		"has no name":                      jsonProgram("{}"),
		"it has no parameter_name":         jsonProgram(jsonParameter("2", "")),
		"bmm: operand %7 is not defined":   jsonProgram(jsonOp("1.bmm 7")),
		"fetch: operand %2 is not defined": jsonProgram(jsonOp("1.if 1", jsonRegion("", jsonOp("1.bmm 1 -> 2"))), jsonFetch("2")),
		"operand 2 is not supported":       jsonProgram(jsonOp("1.bmm 1 1 1")),
		"it has 2 results, want 1":         jsonProgram(jsonOp("0.split 1 -> 2 3")),
		"with 2 tensors, and gets 3":       jsonProgram(jsonOp("0.combine 1 1 1 -> 2*2")),
		"index 1 is not in a list of 1":    jsonProgram(jsonOp("0.slice 1 -> 2", jsonAttr("index", "0.a_i32", "1"))),
		"nothing writes the output":        jsonProgram(jsonFetch("0")),
		"inside a nested block":            jsonProgram(jsonOp("1.if 1", jsonRegion("", jsonFetch("1")))),
		"must have a condition":            jsonProgram(jsonOp("1.while 1")),
		"it carries 1 values":              jsonProgram(jsonOp("1.while 1 1 -> 2", yield("1 1"))),
		"must have one condition":          jsonProgram(jsonOp("1.if", yield(""))),
		"yields 0 values":                  jsonProgram(jsonOp("1.if 1 -> 2", yield("1"), yield(""))),
		"control flow is nested more than": jsonProgram(tower),
	} {
		_, err := readGraph(data)
		requireFault(t, err, "graph", cause)
	}
}

func TestPIRCutShort(t *testing.T) {
	data := pirLoop()
	for length := 1; length < len(data); length++ {
		_, err := readGraph(data[:length])
		requireFault(t, err, "graph", "cut short")
	}
}
