package graphtest

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/seeded"
	"github.com/tholepin/thole/tensor"
)

// trial is one run of a graph by Paddle.
type trial struct {
	Pictures       pictures
	Others         map[string]string // the files of the other inputs
	Outputs, Inner []*answer

	inputs map[string]*tensor.Tensor
}

// loadTrials returns a graph's two trials, which differ only in their pictures.
func loadTrials(t *testing.T, graph string) (trials [2]trial) {
	archive, err := zip.OpenReader(filepath.Join("testdata", graph+".zip"))
	require.NoError(t, err)
	defer archive.Close()
	index, err := fs.ReadFile(archive, "index.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(index, &trials))

	load := func(name string) *tensor.Tensor {
		file, err := archive.Open(name)
		require.NoError(t, err)
		defer file.Close()
		loaded, err := tensor.ReadNPY(file)
		require.NoError(t, err)
		return loaded
	}
	for i := range trials {
		tr := &trials[i]
		tr.inputs = map[string]*tensor.Tensor{tr.Pictures.Input: tr.Pictures.draw(t)}
		for name, file := range tr.Others {
			tr.inputs[name] = load(file)
		}
		for _, a := range slices.Concat(tr.Outputs, tr.Inner) {
			a.samples = load(a.File)
		}
	}
	return trials
}

// pictures is a batch of synthetic images, each a sum of grids of noise.
type pictures struct {
	Input         string
	Seeds         []int
	Height, Width int
}

func (p pictures) draw(t *testing.T) *tensor.Tensor {
	const channels = 3
	size := channels * p.Height * p.Width
	pixels := make([]float32, len(p.Seeds)*size)
	for n, seed := range p.Seeds {
		sums := make([]float64, size) // exact, so the order of the grids does not matter
		for side, strength := range map[int]float64{1: 0.25, 5: 0.5, 23: 1, 10000: 1} {
			rows, columns := (p.Height-1)/side+1, (p.Width-1)/side+1
			cells := seeded.Noise(fmt.Sprintf("picture %d %d", seed, side), channels*rows*columns)
			for line := range channels * p.Height {
				row := cells[(line/p.Height*rows+line%p.Height/side)*columns:]
				for x := range p.Width {
					sums[line*p.Width+x] += strength * row[x/side]
				}
			}
		}
		for i, sum := range sums {
			pixels[n*size+i] = float32(sum)
		}
	}
	batch, err := tensor.New(pixels, len(p.Seeds), channels, p.Height, p.Width)
	require.NoError(t, err)
	return batch
}
