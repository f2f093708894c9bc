package modeltest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/tensor"
)

// maker makes a model's only input.
type maker func(*testing.T) *tensor.Tensor

// subject is a model and its inputs. The first is the cheapest, and the only one under -short.
type subject struct {
	name   string
	inputs []maker
}

const (
	detector   = "ch_PP-OCRv3_det"
	quantised  = "ch_PP-OCRv3_det_slim"
	classifier = "ch_ppocr_mobile_v2.0_cls"
	recogniser = "en_number_mobile_v2.0_rec"
)

var subjects = []subject{
	{detector, []maker{
		imageNet.batch(64, 96, sign),
		imageNet.batch(32, 288, date, street, brand),
		imageNet.batch(160, 128, label, signpost),
		imageNet.batch(416, 320, receipt),
	}},
	{classifier, []maker{
		symmetric.batch(32, 100, branch),
		symmetric.batch(48, 192, pain, little.turn(), street, foliage, epping.turn(), branch),
		symmetric.batch(48, 101, foliage, brand.turn(), branch.turn()),
		symmetric.batch(48, 64, branch, date, foliage.turn(), garden),
	}},
	{recogniser, []maker{
		symmetric.batch(32, 52, pain),
		symmetric.batch(32, 320, street, date, epping, brand, little, foliage),
		symmetric.batch(32, 97, little, pain, epping.turn()),
		symmetric.batch(32, 611, date),
	}},
	{"portrait_pp_humansegv2_lite", []maker{
		symmetric.batch(64, 96, portrait),
		symmetric.batch(144, 256, portrait, bottle, signpost),
		symmetric.batch(192, 192, portrait, label),
	}},
	{"PP-LCNet_x0_25_textline_ori", []maker{
		imageNet.batch(80, 160, branch),
		imageNet.batch(80, 160, pain, little.turn(), street, foliage, epping.turn(), branch.turn(), date),
		imageNet.batch(48, 203, brand.turn(), foliage),
	}},
	// Large, clear text only: on small print, Paddle's own boxes change when a few pixels are nudged.
	{quantised, []maker{
		imageNet.batch(192, 256, sign),
		imageNet.batch(96, 256, little, epping),
	}},
	{"blazeface_fluid", []maker{
		imageNet.batch(96, 128, portrait),
		imageNet.batch(150, 201, portrait, sign, portrait.crop(70, 10, 200, 140)),
	}},
	{"shufflenet_v2_imagenet", []maker{
		imageNet.batch(224, 224, label),
		imageNet.batch(224, 224, bottle, garden, sign),
	}},
	{"lac_seg", []maker{
		sentences("今天上午我们在图书馆学习计算机程序设计"),
		sentences("河水从山里流出来", "好", "这家小商店每天早上七点开门,出售新鲜的蔬菜和水果", "谢谢", "火车马上就要到达北京了"),
	}},
	{"rumor_lstm", []maker{scattered(4400, 9), scattered(4400, 3, 1, 60, 21, 7)}},
	{"uci_housing", []maker{pattern(1, 13), pattern(37, 13)}},
}

// pattern is the input of the golden cases that have no file.
func pattern(shape ...int) maker {
	return func(t *testing.T) *tensor.Tensor {
		values := make([]float32, tensor.Shape(shape).Len())
		for i := range values {
			values[i] = float32(float64(i%251*7919%251)/125 - 1)
		}
		x, err := tensor.New(values, shape...)
		require.NoError(t, err)
		return x
	}
}

// scattered makes sequences of the given lengths, of word ids below vocabulary.
func scattered(vocabulary int, lengths ...int) maker {
	return func(t *testing.T) *tensor.Tensor {
		sequences := make([][]int64, len(lengths))
		for i, length := range lengths {
			for j := range length {
				sequences[i] = append(sequences[i], int64((100*i+j+1)*7919%vocabulary))
			}
		}
		return ragged(t, sequences)
	}
}

// sentences spells text in the word segmenter's ids, which are its dictionary's line numbers.
func sentences(texts ...string) maker {
	return func(t *testing.T) *tensor.Tensor {
		dictionary, err := os.ReadFile(testenv.Shared(t, "models", "lac_seg", "conf", "word.dic"))
		require.NoError(t, err)
		sequences := make([][]int64, len(texts))
		for i, text := range texts {
			for _, character := range text {
				before, _, found := strings.Cut(string(dictionary), "\t"+string(character)+"\n")
				require.True(t, found, "%c is not in the dictionary", character)
				sequences[i] = append(sequences[i], int64(strings.Count(before, "\n")))
			}
		}
		return ragged(t, sequences)
	}
}

func ragged(t *testing.T, sequences [][]int64) *tensor.Tensor {
	offsets := []int{0}
	for i, sequence := range sequences {
		offsets = append(offsets, offsets[i]+len(sequence))
	}
	x, err := tensor.New(slices.Concat(sequences...), offsets[len(sequences)], 1)
	require.NoError(t, err)
	x, err = x.WithLoD(tensor.LoD{offsets})
	require.NoError(t, err)
	return x
}

// forEachSubject runs test on each model, with the inputs that this run of the tests uses.
// -short keeps the first five models.
func forEachSubject(t *testing.T, test func(t *testing.T, name string, inputs []*tensor.Tensor)) {
	for i, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			if testing.Short() {
				if i >= 5 {
					t.Skip("left out by -short")
				}
				s.inputs = s.inputs[:1]
			}
			testenv.Shared(t, "models", s.name)
			var inputs []*tensor.Tensor
			for _, input := range s.inputs {
				inputs = append(inputs, input(t))
			}
			test(t, s.name, inputs)
		})
	}
}

func load(t *testing.T, name string, options ...thole.Option) *thole.Model {
	model, err := thole.Load(testenv.Shared(t, "models", name), options...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, model.Close()) })
	return model
}

func try(t *testing.T, model *thole.Model, x *tensor.Tensor) (*tensor.Tensor, error) {
	outputs, err := model.Run(t.Context(), map[string]*tensor.Tensor{model.Inputs()[0].Name: x})
	if err != nil {
		return nil, err
	}
	return outputs[0], nil
}

func run(t *testing.T, model *thole.Model, x *tensor.Tensor) *tensor.Tensor {
	require.Len(t, model.Outputs(), 1)
	y, err := try(t, model, x)
	require.NoError(t, err)
	return y
}

var inputsFolder = flag.String("inputs", "", "write the models' inputs to this folder, for scripts/models/answers.py")

// TestWriteInputs writes FOLDER/MODEL/N.npy, and for a ragged batch its offsets as N.lod.
func TestWriteInputs(t *testing.T) {
	if *inputsFolder == "" {
		t.Skip("runs only with -inputs")
	}
	forEachSubject(t, func(t *testing.T, name string, inputs []*tensor.Tensor) {
		require.NoError(t, os.MkdirAll(filepath.Join(*inputsFolder, name), 0o777))
		for i, x := range inputs {
			path := filepath.Join(*inputsFolder, name, fmt.Sprint(i))
			require.NoError(t, tensor.SaveNPY(path+".npy", x))
			if lod := x.LoD(); lod != nil {
				require.NoError(t, os.WriteFile(path+".lod", []byte(strings.ReplaceAll(fmt.Sprint(lod), " ", ",")), 0o666))
			}
		}
	})
}
