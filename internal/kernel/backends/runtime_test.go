package backends_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
)

// layer runs the two kernels with the deepest stacks.
func layer(table *kernel.Table, a, b []float32) []float32 {
	const rows, depth, cols = 50, 64, 11
	c := make([]float32, rows*cols)
	table.Gemm(kernel.Gemm{A: a, B: b, C: c, Rows: rows, Cols: cols, ARow: depth, CRow: cols, Run: depth, BDepth: depth})
	table.Softmax(kernel.Softmax{Dst: c, Src: c, Lines: kernel.Lines{Count: rows, Len: cols, Stride: cols}})
	return c
}

// atDepth calls f with about so many kilobytes of the stack in use.
//
//go:noinline
func atDepth(kilobytes int, f func()) byte {
	var filler [1 << 10]byte
	filler[kilobytes] = byte(kilobytes)
	if kilobytes == 0 {
		f()
		return 0
	}
	return atDepth(kilobytes-1, f) + filler[kilobytes]
}

func TestKernelsSurviveABusyProgram(t *testing.T) {
	onBackends(t, func(t *testing.T, table *kernel.Table) {
		random := rand.New(rand.NewPCG(1, 2))
		a, b := make([]float32, 50*64), make([]float32, 64*16)
		for i := range a {
			a[i], b[i%len(b)] = random.Float32(), random.Float32()
		}
		want := layer(table, a, b)

		require.NoError(t, pprof.StartCPUProfile(io.Discard))
		defer pprof.StopCPUProfile()
		ctx, stop := context.WithCancel(t.Context())
		var disturbing, working sync.WaitGroup
		disturbing.Go(func() {
			for dump := make([]byte, 1<<20); ctx.Err() == nil; runtime.GC() {
				runtime.Stack(dump, true)
			}
		})
		for i := range 200 {
			// Each goroutine is new, and meets the end of its stack at another place.
			working.Go(func() {
				for range 10 {
					atDepth(i%70, func() { assert.True(t, slices.Equal(want, layer(table, slices.Clone(a), b))) })
					runtime.Gosched()
				}
			})
		}
		working.Wait()
		stop()
		disturbing.Wait()
	})
}

func TestTheWorldStopsWithoutWaitingForAKernel(t *testing.T) {
	table := kernel.Usable()[0]
	if table.Name == "purego" {
		t.Skip("Go interrupts its own code")
	}
	src, dst := make([]float32, 4<<20), make([]float32, 4<<20)
	// A stop that begins after the first store, and ends before the last, did not wait.
	overtook := func() bool {
		clear(dst)
		var call sync.WaitGroup
		defer call.Wait()
		call.Go(func() { table.Activate(dst, src, kernel.Activation{Kind: kernel.Sigmoid}) })
		for dst[0] == 0 {
			runtime.Gosched()
		}
		runtime.ReadMemStats(new(runtime.MemStats))
		return dst[len(dst)-1] == 0
	}
	for deadline := time.Now().Add(time.Minute); !overtook(); {
		require.True(t, time.Now().Before(deadline), "every stop waited for the kernel")
	}
}

func TestAProfileNamesTheKernelsInAssembly(t *testing.T) {
	table := kernel.Usable()[0]
	if table.Form != "generated assembly" || runtime.GOOS != "linux" {
		t.Skip("a profile sees into neither cgo nor, on every system, a call outside Go")
	}
	data := make([]float32, 1<<20)
	names := func() bool {
		var profile bytes.Buffer
		require.NoError(t, pprof.StartCPUProfile(&profile))
		for range 50 {
			table.Activate(data, data, kernel.Activation{Kind: kernel.Sigmoid})
		}
		pprof.StopCPUProfile()
		unzipped, err := gzip.NewReader(&profile)
		require.NoError(t, err)
		text, err := io.ReadAll(unzipped)
		require.NoError(t, err)
		return bytes.Contains(text, []byte(table.Name+"_apply"))
	}
	for deadline := time.Now().Add(time.Minute); !names(); {
		require.True(t, time.Now().Before(deadline), "no sample names the kernel")
	}
}
