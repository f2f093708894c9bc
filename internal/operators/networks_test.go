package operators_test

import (
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/testing/fixture"
)

func TestRecommenderRefusesIDsOutOfRange(t *testing.T) {
	const vocabulary = 50
	cases, err := fixture.Load(filepath.Join("testdata", "networks.fixtures"))
	require.NoError(t, err)
	cases = slices.DeleteFunc(cases, func(c *fixture.Case) bool { return c.Name != "deepfm" })
	require.Len(t, cases, 2)
	for _, c := range cases {
		for _, options := range [][]thole.Option{nil, {thole.WithoutPasses()}} {
			model, err := thole.LoadFS(c.FS(), ".", options...)
			require.NoError(t, err)
			for field, id := range map[string]int64{"x1": vocabulary, "x13": -1, "x20": 1 << 32, "x26": math.MinInt64} {
				inputs := maps.Clone(c.Inputs)
				inputs[field] = inputs[field].Clone()
				memory.As[int64](inputs[field].Bytes())[2] = id
				_, err := model.Run(t.Context(), inputs)
				require.ErrorAs(t, err, new(*thole.OperatorError), c)
				require.ErrorContains(t, err, strconv.FormatInt(id, 10), c)
			}
			outputs, err := model.Run(t.Context(), c.Inputs)
			require.NoError(t, err, "a refused request must not spoil the model")
			require.NoError(t, c.Outputs[0].Check(outputs[0]))
			require.NoError(t, model.Close())
		}
	}
}
