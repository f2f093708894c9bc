package bench

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/ops"
	"github.com/tholepin/thole/tensor"
)

// The benchmarks in this file measure what a long-lived service cares about. Each reports metrics of
// its own, so run them with -benchtime 1x.

func mebibytesInUse() float64 { return float64(memory.InUse()) / (1 << 20) }

func runOn(b *testing.B, model *thole.Model, shape ...int) {
	_, err := model.Run(b.Context(), input(b, model, shape...))
	require.NoError(b, err)
}

// BenchmarkManyShapes compares the memory in use after 10,000 shapes, in random order, with that after 200.
func BenchmarkManyShapes(b *testing.B) {
	const side, early = 100, 200
	for range b.N {
		model, before := load(b, files(b, "ch_ppocr_mobile_v2.0_cls")), 0.0
		for i, n := range rand.New(rand.NewPCG(1, 2)).Perm(side * side) {
			if runOn(b, model, 1, 3, 33+n/side, 33+n%side); i+1 == early {
				before = mebibytesInUse()
			}
		}
		after := mebibytesInUse()
		b.ReportMetric(after, "MiB")
		b.ReportMetric(after/before, "10000/200")
		require.NoError(b, model.Close())
	}
}

// BenchmarkHugeInput reports the memory in use before one huge input, just after it, and once it has been
// followed by usual ones or by none.
func BenchmarkHugeInput(b *testing.B) {
	for name, afterwards := range map[string]func(*testing.B, *thole.Model){
		"then=usual": func(b *testing.B, model *thole.Model) {
			for range 40 {
				runOn(b, model, 1, 3, 320, 320)
			}
		},
		"then=idle": func(*testing.B, *thole.Model) { time.Sleep(21 * time.Second) },
	} {
		b.Run(name, func(b *testing.B) {
			for range b.N {
				model := load(b, files(b, "ch_PP-OCRv3_det"))
				runOn(b, model, 1, 3, 320, 320)
				b.ReportMetric(mebibytesInUse(), "MiB-before")
				runOn(b, model, 1, 3, 3200, 3200)
				b.ReportMetric(mebibytesInUse(), "MiB-huge")
				afterwards(b, model)
				b.ReportMetric(mebibytesInUse(), "MiB-after")
				require.NoError(b, model.Close())
			}
		})
	}
}

// reportCancelling cancels the work at several moments, and reports the longest wait for it to return.
func reportCancelling(b *testing.B, work func(context.Context) error) {
	started := time.Now()
	require.NoError(b, work(b.Context()))
	whole, longest := time.Since(started), time.Duration(0)
	const moments = 8
	for i := range moments * b.N {
		delay := whole * time.Duration(i%moments) / moments
		ctx, cancel := context.WithTimeout(b.Context(), delay)
		started := time.Now()
		if err := work(ctx); err != nil {
			require.ErrorIs(b, err, context.DeadlineExceeded)
		}
		longest = max(longest, time.Since(started)-delay)
		cancel()
	}
	b.ReportMetric(whole.Seconds()*1e3, "ms-whole")
	b.ReportMetric(longest.Seconds()*1e3, "ms-to-return")
}

func BenchmarkCancel(b *testing.B) {
	b.Run("detector", func(b *testing.B) {
		model := load(b, files(b, "ch_PP-OCRv3_det"))
		defer model.Close()
		in := input(b, model, 1, 3, 2560, 2560)
		reportCancelling(b, func(ctx context.Context) error {
			_, err := model.Run(ctx, in)
			return err
		})
	})
	type shapes = map[string]tensor.Shape
	for _, c := range []struct {
		operator string
		dtype    tensor.DType
		inputs   shapes
		attrs    ops.Attrs
	}{
		{"matmul_v2", tensor.Float32, shapes{"X": {2048, 4096}, "Y": {4096, 2048}}, nil},
		{"matmul_v2", tensor.Float64, shapes{"X": {1024, 1024}, "Y": {1024, 1024}}, nil},
		{"matmul_v2", tensor.Int64, shapes{"X": {512, 1024}, "Y": {1024, 1024}}, nil},
		{"conv2d", tensor.Float64, shapes{"Input": {1, 8, 512, 512}, "Filter": {8, 8, 3, 3}}, nil},
		{"pool2d", tensor.Float32, shapes{"X": {1, 16, 512, 512}}, ops.Attrs{"ksize": []int{31, 31}}},
		{"argsort", tensor.Float32, shapes{"X": {4 << 20}}, nil},
		{"argsort", tensor.Float64, shapes{"X": {2 << 20}}, ops.Attrs{"stable": true}},
		{"top_k_v2", tensor.Float32, shapes{"X": {8 << 20}}, ops.Attrs{"k": 1 << 20}},
		{"unique", tensor.Float32, shapes{"X": {1 << 20}}, ops.Attrs{"is_sorted": true}},
		{"nms", tensor.Float32, shapes{"Boxes": {20_000, 4}}, nil},
		{"inverse", tensor.Float32, shapes{"Input": {700, 700}}, nil},
	} {
		b.Run(c.operator+"/"+c.dtype.String(), func(b *testing.B) {
			in := ops.Slots{}
			for slot, shape := range c.inputs {
				in[slot] = append(in[slot], noise(b, c.dtype, shape...))
			}
			reportCancelling(b, func(ctx context.Context) error {
				_, err := ops.Call(ctx, c.operator, in, c.attrs)
				return err
			})
		})
	}
}
