package mutatetest

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/tensor"
)

// FuzzLite changes a few bytes of a .nb file, then loads and runs it.
func FuzzLite(f *testing.F) {
	f.Setenv("THOLE_GUARD", "1")
	paths, err := filepath.Glob("../../format/lite/testdata/*/*.nb")
	require.NoError(f, err)
	require.NotEmpty(f, paths)
	random := rand.NewChaCha8([32]byte{})
	for i := range paths {
		edits := make([]byte, 10)
		_, _ = random.Read(edits)
		f.Add(uint8(i), edits)
	}
	f.Fuzz(func(t *testing.T, which uint8, edits []byte) {
		path := paths[int(which)%len(paths)]
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		x, err := tensor.LoadNPY(filepath.Join(filepath.Dir(path), "x.npy"))
		require.NoError(t, err)
		for ; len(edits) >= 5; edits = edits[5:] {
			data[binary.LittleEndian.Uint32(edits)%uint32(len(data))] = edits[4]
		}
		limits := thole.WithLimits(thole.Limits{Memory: memoryLimit, LoopTrips: tripLimit})
		model, err := thole.LoadFS(fstest.MapFS{"m.nb": {Data: data}}, ".", limits)
		if requireNoFault(t, err); err != nil {
			return
		}
		defer model.Close()
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		_, err = model.Run(ctx, map[string]*tensor.Tensor{"x": x})
		requireNoFault(t, err)
	})
}
