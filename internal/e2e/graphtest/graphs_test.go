package graphtest

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/testing/seeded"
	"github.com/tholepin/thole/internal/testing/testenv"
)

// large lists the graphs that take seconds. Only the default setup runs both of their trials.
var large = []string{
	"PP-DocLayout-S.json", "PP-DocLayoutV2_rtdetr.pdmodel", "PP-OCRv5_server_rec.json", "UVDoc.json",
	"picodet_lcnet_x1_0_layout.pdmodel", "resnet50.pdmodel", "resnet50_int8_fluid.pdmodel",
}

type setup struct {
	backend string
	passes  bool
}

func (s setup) String() string { return fmt.Sprintf("%s,passes=%t", s.backend, s.passes) }

// setups returns the default first. Small graphs also run on the other backends.
func setups(t *testing.T, graph string) []setup {
	best, err := kernel.Choose("")
	require.NoError(t, err)
	all := []setup{{best.Name, true}, {best.Name, false}}
	for _, other := range kernel.Usable() {
		if other.Name != best.Name && !slices.Contains(large, graph) && !testing.Short() {
			all = append(all, setup{other.Name, true})
		}
	}
	return all
}

func TestGraphsAgreeWithPaddle(t *testing.T) {
	for _, graph := range seeded.Graphs() {
		t.Run(graph, func(t *testing.T) {
			if testing.Short() && slices.Contains(large, graph) {
				t.Skip("a large graph")
			}
			folder, trials := seeded.Model(t, graph), loadTrials(t, graph)
			for i, s := range setups(t, graph) {
				t.Run(s.String(), func(t *testing.T) {
					if i > 0 && slices.Contains(large, graph) {
						check(t, folder, s, trials[:1])
					} else {
						check(t, folder, s, trials[:])
					}
				})
			}
		})
	}
}

func check(t *testing.T, folder fs.FS, s setup, trials []trial) {
	options := []thole.Option{thole.WithBackend(s.backend)}
	if !s.passes {
		options = append(options, thole.WithoutPasses())
	}
	model, err := thole.LoadFS(folder, ".", options...)
	require.NoError(t, err)
	defer model.Close()
	for _, tr := range trials {
		outputs, err := model.Run(t.Context(), tr.inputs)
		require.NoError(t, err)
		require.Len(t, outputs, len(tr.Outputs))
		for i, want := range tr.Outputs {
			assert.NoError(t, want.check(outputs[i]), "output %d for pictures %v", i, tr.Pictures.Seeds)
		}
		if len(tr.Inner) > 0 {
			for i, got := range probe(t, folder, s, &tr) {
				assert.NoError(t, tr.Inner[i].check(got), tr.Inner[i].Name)
			}
		}
	}
}

// Thole must match both trials, so it cannot pass with outputs that ignore the input.
func TestAnswersVaryWithTheInput(t *testing.T) {
	for _, graph := range seeded.Graphs() {
		trials := loadTrials(t, graph)
		for i, a := range trials[0].Outputs {
			isCount := a.samples.Len() == len(trials[0].Pictures.Seeds) // of each picture's detections
			assert.True(t, isCount || a.differs(trials[1].Outputs[i]), "output %d of %s", i, graph)
		}
	}
}

func TestEveryGraphHasARecipe(t *testing.T) {
	files, err := os.ReadDir(testenv.Shared(t, "graphs"))
	require.NoError(t, err)
	for _, file := range files {
		assert.Contains(t, seeded.Graphs(), file.Name())
	}
}

// SLANet's outputs have a row for each turn of its loop. Only the PIR graph can leave the loop
// early, through a branch that is taken once every picture has had the end token.
func TestSLANetLoopsAndBranches(t *testing.T) {
	const allTurns = 501
	pir := loadTrials(t, "SLANet.json")
	early, full := pir[0].Outputs[0].Shape[1], pir[1].Outputs[0].Shape[1]
	assert.Greater(t, early, 5)
	assert.Less(t, early, allTurns)
	assert.Equal(t, allTurns, full)

	boxes := loadTrials(t, "SLANet.pdmodel")[0].Outputs[0]
	require.Equal(t, allTurns, boxes.Shape[1])
	assert.Positive(t, slices.Min(numbers(boxes.samples)), "a turn that does not run leaves zeros")
}
