package paddle

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/tholepin/thole/internal/format"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

var isScalarCondition = encodeAttr("is_scalar_condition", attrBoolean, varints(10, 1))

func column(index int64) []byte { return encodeAttr("col", attrInt, varints(3, index)) }

func TestLegacyPortsAreOrderedByColumn(t *testing.T) {
	g := mustReadGraph(t, encodeBlock(
		encodeOp("feed -> Out=b", column(1)), encodeOp("feed -> Out=a", column(0)),
		encodeOp("fetch X=a", column(1)), encodeOp("fetch X=b", column(0)),
	))
	require.Equal(t, graph.Legacy, g.Format)
	require.Equal(t, []string{"b", "a"}, g.OutputNames)
	requireListing(t, g, "block(a,b)\nyield(b,a)")
}

func TestLegacyVariablesAreRenamed(t *testing.T) {
	requireListing(t, mustReadGraph(t, encodeBlock(
		encodeOp("feed -> Out=x"),
		encodeOp("relu X=x -> Out=x"),
		encodeOp("fetch X=x"),
		encodeOp("sum X=x,@EMPTY@,never Bias= -> Out=x Extra=@EMPTY@"),
		encodeOp("fetch X=x"),
	)), `
		block(x)
		relu(X=x) -> Out=x'
		sum(X=x',_,_) -> Extra=_ Out=x''
		yield(x',x'')`)
}

func TestLegacyDeclarations(t *testing.T) {
	ragged := message(3, text(1, "words"), message(2, message(3, message(1, encodeTensorDesc(codeInt64, []int64{-1, 1})), varints(2, 2))))
	g := mustReadGraph(t, encodeBlock(
		ragged, encodeVar("half", 0, graph.CodeFloat16, 3), encodeVar("unranked", 0, codeBool), encodeVar("odd", 0, codeUint32, 1),
		encodeOp("feed -> Out=words"), encodeOp("feed -> Out=half"), encodeOp("feed -> Out=unranked"), encodeOp("feed -> Out=odd"),
		encodeOp("fetch X=half"),
	))
	require.Equal(t, []*graph.Value{
		{Name: "words", DType: tensor.Int64, Shape: tensor.Shape{-1, 1}, LoDLevels: 2},
		{Name: "half", DType: tensor.Float32, Shape: tensor.Shape{3}},
		{Name: "unranked", DType: tensor.Bool},
		{Name: "odd", Shape: tensor.Shape{1}},
	}, g.Main.Args)
}

func double(number protowire.Number, value float64) []byte {
	return protowire.AppendFixed64(protowire.AppendTag(nil, number, protowire.Fixed64Type), math.Float64bits(value))
}

// everyAttribute is a program whose one node has an attribute of each type.
func everyAttribute() []byte {
	quarter := protowire.AppendFixed32(nil, math.Float32bits(0.25))
	return encodeBlock(encodeOp("feed -> Out=x"), encodeOp("scale X=x -> Out=y",
		encodeAttr("int", attrInt, varints(3, -2)),
		encodeAttr("float", attrFloat, protowire.AppendTag(nil, 4, protowire.Fixed32Type), quarter),
		encodeAttr("string", attrString, text(5, "NCHW")),
		encodeAttr("ints", attrInts, varints(6, 1, -1)),
		encodeAttr("packed", attrInts, message(6, []byte{3, 4})),
		encodeAttr("none", attrInts),
		encodeAttr("floats", attrFloats, message(7, quarter, quarter)),
		encodeAttr("strings", attrStrings, text(8, "a"), text(8, "b")),
		encodeAttr("bool", attrBoolean, varints(10, 1)),
		encodeAttr("bools", attrBooleans, varints(11, 0, 1)),
		encodeAttr("long", attrLong, varints(13, math.MaxInt64)),
		encodeAttr("longs", attrLongs, varints(15, math.MinInt64)),
		encodeAttr("doubles", attrFloat64s, double(16, 0.1)),
		encodeAttr("double", attrFloat64, double(19, 0.1)),
		encodeAttr("scalar", attrScalar, message(20, varints(1, 4), message(5, double(1, 1), double(2, -2)))),
		encodeAttr("mixed", attrScalars, message(21, varints(1, 1), varints(2, 1)),
			message(21, varints(1, 2), varints(3, 7)), message(21, varints(1, 3), double(4, 0.5))),
		encodeAttr("axis", attrVar, text(17, "x")),
		encodeAttr("shape", attrVars, text(18, "x"), text(18, "x")),
		encodeAttr("op_callstack", attrStrings, text(8, "File ...")),
	), encodeOp("fetch X=y"))
}

func TestLegacyAttributes(t *testing.T) {
	g := mustReadGraph(t, everyAttribute())
	requireListing(t, g, "block(x)\nscale(X=x axis=x shape=x,x) -> Out=y\nyield(y)")
	require.Equal(t, graph.Attrs{
		"int": int64(-2), "float": 0.25, "string": "NCHW", "ints": []int64{1, -1}, "packed": []int64{3, 4},
		"none": []int64{}, "floats": []float64{0.25, 0.25}, "strings": []string{"a", "b"}, "bool": true,
		"bools": []bool{false, true}, "long": int64(math.MaxInt64), "longs": []int64{math.MinInt64},
		"doubles": []float64{0.1}, "double": 0.1, "scalar": complex(1, -2), "mixed": []float64{1, 7, 0.5},
	}, g.Main.Nodes[0].Attrs)
}

func TestCallStacksCostNoAllocation(t *testing.T) {
	allocations := func(attributes ...[]byte) float64 {
		data := encodeBlock(encodeOp("feed -> Out=x", attributes...), encodeOp("fetch X=x", attributes...))
		return testing.AllocsPerRun(10, func() {
			_, err := readLegacy(data, defaults)
			require.NoError(t, err)
		})
	}
	require.Equal(t, allocations(), allocations(encodeAttr("op_callstack", attrStrings, text(8, "one"), text(8, "two"))))
}

func TestLegacyOperatorVersions(t *testing.T) {
	g := mustReadGraph(t,
		encodeBlock(encodeOp("feed -> Out=x"), encodeOp("arg_max X=x -> Out=y"), encodeOp("relu X=y -> Out=z"), encodeOp("fetch X=z")),
		message(3, text(1, "a retired field")),
		message(5, message(1, text(1, "arg_max"), message(2, varints(1, 1)))),
	)
	require.Equal(t, []int{1, 0}, []int{g.Main.Nodes[0].Version, g.Main.Nodes[1].Version})
	require.Equal(t, "arg_max", g.Main.Nodes[0].Source)
}

func TestStatisticsAreNotWrittenAtInference(t *testing.T) {
	requireListing(t, mustReadGraph(t, encodeBlock(
		encodeParameter("mean", codeFloat32, 1), encodeParameter("scale", codeFloat32, 1),
		encodeOp("feed -> Out=x"),
		encodeOp("batch_norm X=x Mean=mean -> Y=a MeanOut=mean"),
		encodeOp("batch_norm X=a Mean=mean -> Y=b MeanOut=other"),
		encodeOp("fake_quantize_moving_average_abs_max X=b InScale=scale -> Out=c OutScale=scale"),
		encodeOp("fake_channel_wise_quantize_abs_max X=c -> Out=d OutScale=scale", encodeAttr("is_test", attrInt, varints(3, 1))),
		encodeOp("fake_quantize_abs_max X=d -> Out=e OutScale=scale"),
		encodeOp("fetch X=scale"),
	)), `
		block(x)
		batch_norm(Mean=mean X=x) -> Y=a
		batch_norm(Mean=mean X=a) -> MeanOut=other Y=b
		fake_quantize_moving_average_abs_max(InScale=scale X=b) -> Out=c
		fake_channel_wise_quantize_abs_max(InScale=scale X=c) -> Out=d
		fake_quantize_abs_max(X=d) -> Out=e OutScale=scale'
		yield(scale')`)
}

// legacyLoop is a while that holds a conditional_block, a tensor array and a shadowed name.
func legacyLoop() []byte {
	return slices.Concat(
		encodeBlock(
			encodeVars("x go list local"), encodeParameter("w", codeFloat32, 1),
			encodeOp("feed -> Out=x"), encodeOp("feed -> Out=go"), encodeOp("feed -> Out=local"),
			encodeOp("while Condition=go X=wrong -> Out=wrong", subBlock(1)),
			encodeOp("fetch X=x"), encodeOp("fetch X=local"),
		),
		encodeBlock(
			encodeVars("local"), encodeParameter("w", codeFloat32, 1),
			encodeOp("sum X=x,w -> Out=local"),
			encodeOp("write_to_array X=local -> Out=list"),
			encodeOp("conditional_block Cond=go", subBlock(2), isScalarCondition),
			encodeOp("less_than X=x -> Out=go"),
		),
		encodeBlock(encodeOp("sum X=local,w -> Out=x")),
	)
}

func TestLegacyWhileCarriesWhatItsBodyWrites(t *testing.T) {
	requireListing(t, mustReadGraph(t, legacyLoop()), `
		block(x,go,local)
		while(Condition=go X=_,x,go) -> Out=list,x',go'
			block(list',x'',go'')
			sum(X=x'',w) -> Out=local'
			write_to_array(Array=list' X=local') -> Out=list''
			conditional_block(Cond=go'') -> Out=x'''
				block()
				sum(X=local',w) -> Out=x''''
				yield(x'''')
				block()
				yield(x'')
			less_than(X=x''') -> Out=go'''
			yield(go''',list'',x''',go''')
		yield(x',local)`)
}

func TestLegacyBranchLeavesItsOutputsUnset(t *testing.T) {
	requireListing(t, mustReadGraph(t,
		encodeBlock(
			encodeVars("a"), encodeOp("feed -> Out=x"),
			encodeOp("conditional_block_infer Cond=x", subBlock(1), isScalarCondition),
			encodeOp("select_input X=x,a Mask=x -> Out=y"), encodeOp("fetch X=y"),
		),
		encodeBlock(encodeOp("relu X=x -> Out=a")),
	), `
		block(x)
		conditional_block(Cond=x) -> Out=a
			block()
			relu(X=x) -> Out=a'
			yield(a')
			block()
			yield(_)
		select_input(Mask=x X=x,a) -> Out=y
		yield(y)`)
}

func TestOtherLegacyControlFlowIsUnknown(t *testing.T) {
	for name, source := range map[string]string{
		"recurrent":         "recurrent",
		"conditional_block": "conditional_block without is_scalar_condition",
	} {
		node := mustReadGraph(t,
			encodeBlock(encodeOp("feed -> Out=x"), encodeOp(name+" Cond=x -> Out=y", subBlock(1)), encodeOp("fetch X=y")),
			encodeBlock(encodeOp("relu X=x -> Out=y")),
		).Main.Nodes[0]
		require.Equal(t, source, node.Source)
		require.Equal(t, unknownType(source), node.Type)
		require.Equal(t, "relu", node.Blocks[0].Nodes[0].Type)
	}
}

func TestMalformedProgramDesc(t *testing.T) {
	feed, loop := encodeOp("feed -> Out=x"), func(block int64) []byte { return encodeOp("while Condition=x", subBlock(block)) }
	var tower []byte
	for depth := range int64(defaults.Nesting + 2) {
		tower = append(tower, encodeBlock(loop(depth+1))...)
	}
	for cause, data := range map[string][]byte{
		"fetches no output":             encodeBlock(feed),
		`nothing writes the output "y"`: encodeBlock(feed, encodeOp("fetch X=y")),
		`two inputs are named "x"`:      encodeBlock(feed, feed, encodeOp("fetch X=x")),
		"2 variables in X":              encodeBlock(encodeOp("fetch X=x,y")),
		"declared with 65 dimensions":   encodeBlock(encodeVar("x", 0, codeFloat32, make([]int64, 65)...)),
		"has no type":                   encodeBlock(message(4)),
		"block 5 does not exist":        encodeBlock(loop(5)),
		"block -1 does not exist":       encodeBlock(loop(-1)),
		"block 0 is used twice":         encodeBlock(loop(0)),
		"block 1 is used twice":         slices.Concat(encodeBlock(loop(1), loop(1)), encodeBlock()),
		"has 0 blocks":                  encodeBlock(encodeOp("while Condition=x")),
		"inside a nested block":         slices.Concat(encodeBlock(loop(1)), encodeBlock(feed)),
		"nested more than":              tower,
		"unknown type 99":               encodeBlock(encodeOp("relu", encodeAttr("a", 99))),
		"scalar has the unknown type":   encodeBlock(encodeOp("relu", encodeAttr("a", attrScalar))),
		"wire type 3":                   encodeBlock(protowire.AppendTag(nil, 4, protowire.StartGroupType)),
	} {
		_, err := readGraph(data)
		requireFault(t, err, "graph", cause)
	}
}

func TestProgramDescCutShort(t *testing.T) {
	data := legacyLoop()
	for length := 1; length < len(data); length++ {
		_, err := readGraph(data[:length])
		require.ErrorAs(t, err, new(*format.FileError), "%d bytes", length)
	}
}

func TestProgramDescThatStartsLikeJSON(t *testing.T) {
	fields := slices.Concat(varints(1, 0), encodeOp("feed -> Out=x"), encodeOp("fetch X=x"))
	data := encodeBlock(fields, message(9, make([]byte, '{'-len(fields)-2)))
	require.True(t, bytes.HasPrefix(data, []byte("\n{")))
	require.Equal(t, graph.Legacy, mustReadGraph(t, data).Format)
}
