package modeltest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/tensor"
)

const (
	publishedLite = "lite_nb"
	tinyLite      = "../../format/lite/testdata"
)

// loadLite loads a .nb file, of which nothing may be ignored.
func loadLite(t *testing.T, path string, options ...thole.Option) *thole.Model {
	summary, err := thole.Inspect(path)
	require.NoError(t, err)
	assert.Equal(t, "lite", summary.Format)
	assert.Empty(t, summary.Ignored)
	model, err := thole.Load(path, options...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = model.Close() })
	return model
}

func floatsOf(t *testing.T, x *tensor.Tensor) []float32 {
	values, err := tensor.Data[float32](x)
	require.NoError(t, err)
	return values
}

// The answers are Paddle's, for the models that the files were made from.
func TestTinyLiteFilesAgreeWithPaddle(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(tinyLite, "*", "*.nb"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		folder := filepath.Dir(path)
		t.Run(filepath.Base(folder)+"/"+filepath.Base(path), func(t *testing.T) {
			x, err := tensor.LoadNPY(filepath.Join(folder, "x.npy"))
			require.NoError(t, err)
			answers, err := tensor.LoadNPY(filepath.Join(folder, "outputs.npy"))
			require.NoError(t, err)
			text, err := os.ReadFile(filepath.Join(folder, "shapes.json"))
			require.NoError(t, err)
			var shapes []tensor.Shape
			require.NoError(t, json.Unmarshal(text, &shapes))

			for _, options := range [][]thole.Option{nil, {thole.WithoutPasses()}} {
				outputs, err := loadLite(t, path, options...).Run(t.Context(), map[string]*tensor.Tensor{"x": x})
				require.NoError(t, err)
				require.Len(t, outputs, len(shapes))
				rest := floatsOf(t, answers)
				for i, shape := range shapes {
					want, err := tensor.New(rest[:shape.Len()], shape...)
					require.NoError(t, err)
					rest = rest[shape.Len():]
					if strings.HasSuffix(path, "int8.nb") {
						// Each of up to 36 weights is off by at most half a step, 0.8/254, and meets an input of 2 or so.
						assert.InDeltaSlice(t, floatsOf(t, want), floatsOf(t, outputs[i]), 36*0.8/254, "output %d", i)
					} else {
						assert.NoError(t, fixture.Compare(fixture.Model, want, outputs[i]), "output %d", i)
					}
				}
			}
		})
	}
}

func TestRealLiteFilesAgreeWithPaddle(t *testing.T) {
	for file, source := range map[string]string{
		"cls_arm.nb": classifier, "cls_arm_fp16.nb": classifier, "det_slim_arm_int8.nb": quantised,
	} {
		t.Run(file, func(t *testing.T) {
			model := loadLite(t, testenv.Shared(t, "lite", file))
			inputs := inputsOf(t, source)
			for i, a := range loadAnswers(t, source, inputs) {
				assert.NoError(t, a.check(run(t, model, inputs[i])), "input %d", i)
			}
		})
	}
}

func TestLiteFileFusesAsItsSource(t *testing.T) {
	inputs := map[string]*tensor.Tensor{"x": symmetric.batch(32, 100, branch)(t)}
	source, err := load(t, classifier).Profile(t.Context(), inputs)
	require.NoError(t, err)
	lite, err := loadLite(t, testenv.Shared(t, "lite", "cls_arm_fp16.nb")).Profile(t.Context(), inputs)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(lite), len(source))
}

func inputsOf(t *testing.T, name string) (inputs []*tensor.Tensor) {
	makers := subjects[slices.IndexFunc(subjects, func(s subject) bool { return s.name == name })].inputs
	if testing.Short() {
		makers = makers[:1]
	}
	for _, makeInput := range makers {
		inputs = append(inputs, makeInput(t))
	}
	return inputs
}

func TestLiteInt8WeightsGiveTheSameLabels(t *testing.T) {
	model := loadLite(t, testenv.Shared(t, "lite", "cls_arm_int8_weights.nb"))
	x := symmetric.batch(48, 192, pain, little.turn(), street, epping.turn())(t)
	scores := floatsOf(t, run(t, model, x))
	for i, turned := range []bool{false, true, false, true} {
		assert.Equal(t, turned, scores[2*i+1] > scores[2*i], "line %d", i)
	}
}

func TestPublishedLiteFolderRuns(t *testing.T) {
	scores := floatsOf(t, run(t, loadLite(t, testenv.Shared(t, "models", publishedLite)), symmetric.batch(128, 128, portrait)(t)))
	require.Len(t, scores, 2)
	assert.InDelta(t, 1, scores[0]+scores[1], 1e-5)
}
