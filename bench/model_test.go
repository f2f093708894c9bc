package bench

import (
	"flag"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/bench/internal/work"
	"github.com/tholepin/thole/internal/testing/seeded"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/internal/timing"
	"github.com/tholepin/thole/tensor"
)

// models lists real models, and real graphs that get seeded weights.
var models = []struct {
	name  string
	shape tensor.Shape
}{
	{"ch_PP-OCRv3_det", tensor.Shape{1, 3, 640, 640}},
	{"ch_ppocr_mobile_v2.0_cls", tensor.Shape{6, 3, 48, 192}},
	{"en_number_mobile_v2.0_rec", tensor.Shape{6, 3, 32, 320}},
	{"portrait_pp_humansegv2_lite", tensor.Shape{1, 3, 144, 256}},
	{"PP-LCNet_x0_25_textline_ori", tensor.Shape{6, 3, 80, 160}},
	{"uci_housing", tensor.Shape{1, 13}},
	{"ch_PP-OCRv4_det.pdmodel", tensor.Shape{1, 3, 640, 640}},
	{"ch_PP-OCRv4_rec.pdmodel", tensor.Shape{6, 3, 48, 320}},
	{"PP-OCRv5_mobile_det.json", tensor.Shape{1, 3, 640, 640}},
	{"PP-OCRv5_mobile_rec.json", tensor.Shape{6, 3, 48, 320}},
	{"picodet_lcnet_x1_0_layout.pdmodel", tensor.Shape{1, 3, 800, 608}},
}

func files(b *testing.B, name string) fs.FS {
	if slices.Contains(seeded.Graphs(), name) {
		return seeded.Model(b, name)
	}
	return os.DirFS(testenv.Shared(b, "models", name))
}

// load labels the model with the benchmark's name if a CPU profile is being taken.
func load(b *testing.B, folder fs.FS) *thole.Model {
	var labels thole.Option
	if flag.Lookup("test.cpuprofile").Value.String() != "" {
		labels = thole.WithProfileLabels(b.Name())
	}
	model, err := thole.LoadFS(folder, ".", labels)
	require.NoError(b, err)
	return model
}

func input(b *testing.B, model *thole.Model, shape ...int) work.Inputs {
	return work.Inputs{model.Inputs()[0].Name: noise(b, tensor.Float32, shape...)}
}

func BenchmarkModel(b *testing.B) {
	for _, m := range models {
		b.Run(m.name+"/"+label(m.shape), func(b *testing.B) {
			model := load(b, files(b, m.name))
			defer model.Close()
			in := input(b, model, m.shape...)
			flops, err := timing.FLOPs(b.Context(), model, in)
			require.NoError(b, err)
			repeat(b, work.Model(model), in)
			reportArithmetic(b, flops)
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, m := range models {
		b.Run(m.name, func(b *testing.B) {
			folder := files(b, m.name)
			repeat(b, work.Call{Run: func(work.Inputs) error { return load(b, folder).Close() }}, nil)
		})
	}
}

// BenchmarkNewWidths gives the recogniser 200 widths in turn, as the lines of a page would.
func BenchmarkNewWidths(b *testing.B) {
	model := load(b, files(b, "en_number_mobile_v2.0_rec"))
	defer model.Close()
	lines := make([]work.Inputs, 200)
	for i := range lines {
		lines[i] = input(b, model, 1, 3, 32, 64+4*(i*77%len(lines)))
	}
	call, made := work.Model(model), 0
	repeat(b, work.Call{Run: func(work.Inputs) error {
		made++
		return call.Run(lines[made%len(lines)])
	}}, nil)
}
