package paddle

import (
	"slices"
	"testing"

	"github.com/tholepin/thole/internal/format"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/graph"
)

// fuzzGraph checks that any file gives a *format.FileError or a graph that keeps the contract.
func fuzzGraph(f *testing.F, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		g, err := readGraph(data)
		if err != nil {
			require.ErrorAs(t, err, new(*format.FileError))
			return
		}
		requireWellFormed(t, g)
	})
}

func FuzzLegacy(f *testing.F) { fuzzGraph(f, legacyFile, everyAttribute(), legacyLoop()) }

func FuzzPIR(f *testing.F) {
	fuzzGraph(f, pirFile, pirLoop(), jsonProgram(
		jsonFull("2", "[1]", "2.0", "int32"), jsonOp("0.combine 2 2 -> 3*2"), jsonOp("0.split 3 -> 4 5"),
		jsonOp("1.conv2d_transpose 1 5 3 -> 6"), jsonFetch("6"),
	))
}

func FuzzWeights(f *testing.F) {
	graphFile := adder("a,b", encodeParameter("a", codeFloat32, 2), encodeParameter("b", codeUint32))
	f.Add(slices.Concat(floatRecord(1, 2), encodeRecord(graph.CodeFloat16, []int64{1, 2}, []uint16{1, 2})))
	f.Add(slices.Concat(withLoD(floatRecord(1, 2), 16, 0, 2), encodeRecord(codeBool, nil, true)))
	f.Fuzz(func(t *testing.T, weights []byte) {
		g, err := combined(graphFile, weights).Read()
		if err != nil {
			requireFault(t, err, "m.pdiparams", "")
			return
		}
		for _, parameter := range requireWellFormed(t, g) {
			require.LessOrEqual(t, len(parameter.Const.Bytes()), 2*len(weights))
		}
	})
}
