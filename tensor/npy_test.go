package tensor_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/tensor"
)

// archivePath holds the files that scripts/npy.py wrote with NumPy.
const archivePath = "testdata/npy.zip"

func fromNumPy(t testing.TB, name string) []byte {
	t.Helper()
	archive, err := zip.OpenReader(archivePath)
	require.NoError(t, err)
	defer archive.Close()
	data, err := fs.ReadFile(archive, name+".npy")
	require.NoError(t, err)
	return data
}

// counting returns the tensor whose elements stand for 1, 2, 3..., as in that script.
func counting[T tensor.Element](element func(n int) T, shape ...int) *tensor.Tensor {
	data := make([]T, tensor.Shape(shape).Len())
	for i := range data {
		data[i] = element(i + 1)
	}
	return must(tensor.New(data, shape...))
}

func number[T int8 | uint8 | int16 | uint16 | int32 | int64 | float32 | float64](n int) T {
	return T(n)
}

func oneOfEachType() []*tensor.Tensor {
	shape := []int{2, 3, 4}
	return []*tensor.Tensor{
		counting(func(n int) bool { return n%2 == 1 }, shape...),
		counting(number[int8], shape...), counting(number[uint8], shape...),
		counting(number[int16], shape...), counting(number[uint16], shape...),
		counting(number[int32], shape...), counting(number[int64], shape...),
		counting(number[float32], shape...), counting(number[float64], shape...),
		counting(func(n int) complex64 { return complex(float32(n), float32(-2*n)) }, shape...),
		counting(func(n int) complex128 { return complex(float64(n), float64(-2*n)) }, shape...),
	}
}

func requireSame(t testing.TB, want, got *tensor.Tensor) {
	t.Helper()
	require.Equal(t, want.String(), got.String())
	require.True(t, bytes.Equal(want.Bytes(), got.Bytes()), "the elements of %v differ", want)
}

func readNPY(data []byte) (*tensor.Tensor, error) { return tensor.ReadNPY(bytes.NewReader(data)) }

func writeNPY(t testing.TB, x *tensor.Tensor) []byte {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, tensor.WriteNPY(&file, x))
	return file.Bytes()
}

// withHeader returns a file of version 1.
func withHeader(header string, elements ...byte) []byte {
	return slices.Concat(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), []byte(header), elements)
}

func TestNPYOfEveryTypeAndLayout(t *testing.T) {
	for _, want := range oneOfEachType() {
		for _, layout := range []string{"plain", "big_endian", "fortran", "fortran_big_endian", "version2", "version3"} {
			name := layout + "/" + want.DType().String()
			t.Run(name, func(t *testing.T) { requireSame(t, want, must(readNPY(fromNumPy(t, name)))) })
		}
		require.Equal(t, fromNumPy(t, "plain/"+want.DType().String()), writeNPY(t, want))
	}
}

func TestNPYOfEveryShape(t *testing.T) {
	for name, shape := range map[string][]int{
		"scalar": {}, "vector": {5}, "empty": {2, 0, 3}, "long_header": slices.Repeat([]int{1}, 20),
	} {
		want, file := counting(number[float32], shape...), fromNumPy(t, "shape/"+name)
		requireSame(t, want, must(readNPY(file)))
		require.Equal(t, file, writeNPY(t, want), name)
	}
}

func TestNPYFromOtherWriters(t *testing.T) {
	for _, header := range []string{
		`{"shape":(2,1),"fortran_order":False,"descr":"b1"}`,
		"{'descr': '|b1', 'fortran_order': True, 'shape': (2L, 1L), }  \n",
	} {
		got := must(readNPY(withHeader(header, 0, 255)))
		require.Equal(t, "bool[2,1]", got.String())
		require.Equal(t, []byte{0, 1}, got.Bytes())
	}
	empty := must(readNPY(withHeader("{'descr':'<f4','fortran_order':True,'shape':(100000000,0)}")))
	require.Equal(t, "float32[100000000,0]", empty.String())
}

func TestNPYArraysFollowOneAnother(t *testing.T) {
	// The first is large enough to arrive in several steps.
	arrays := []*tensor.Tensor{counting(number[int32], 1100, 1000), counting(number[int8])}
	stream := iotest.HalfReader(bytes.NewReader(append(writeNPY(t, arrays[0]), writeNPY(t, arrays[1])...)))
	for _, want := range arrays {
		requireSame(t, want, must(tensor.ReadNPY(stream)))
	}
}

func TestNPYOfOtherTypes(t *testing.T) {
	for _, name := range []string{"float16", "uint32", "text", "date", "object", "record"} {
		_, err := readNPY(fromNumPy(t, "refused/"+name))
		require.ErrorIs(t, err, tensor.ErrDType, name)
		require.ErrorContains(t, err, "not supported")
	}
}

func TestBadNPY(t *testing.T) {
	withShape := func(shape string) []byte {
		return withHeader("{'descr':'<f4','fortran_order':False,'shape':" + shape + "}")
	}
	for _, test := range []struct {
		file  []byte
		kind  error
		cause string
	}{
		{must(os.ReadFile(archivePath)), tensor.ErrNPY, ".npz"},
		{[]byte("1,2,3\n"), tensor.ErrNPY, "magic"},
		{[]byte("\x93NUMPY\x04\x00"), tensor.ErrNPY, "version 4.0"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), tensor.ErrNPY, "4294967295 bytes is above the limit"},
		{withHeader("[]"), tensor.ErrNPY, "malformed"},
		{withHeader("{'descr':'<f4','shape':()}"), tensor.ErrNPY, "malformed"},
		{withHeader("{'descr':'<f4','fortran_order':0,'shape':()}"), tensor.ErrNPY, "malformed"},
		{withShape("3"), tensor.ErrNPY, "malformed"},
		{withShape("(2.5,)"), tensor.ErrNPY, "malformed"},
		{withShape("(99999999999999999999,)"), tensor.ErrNPY, "malformed"},
		{withShape("(" + strings.Repeat("1,", 65) + ")"), tensor.ErrNPY, "malformed"},
		{withShape("(-1,)"), tensor.ErrNPY, "negative"},
		{withShape("(2000000000,2000000000,2000000000)"), tensor.ErrNPY, "too large"},
		{withShape("(500000000,)"), io.ErrUnexpectedEOF, "2000000000 bytes of its float32[500000000]"},
	} {
		path := filepath.Join(t.TempDir(), "x.npy")
		require.NoError(t, os.WriteFile(path, test.file, 0o644))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := tensor.LoadNPY(path)
		runtime.ReadMemStats(&after)
		require.ErrorIs(t, err, test.kind)
		require.ErrorContains(t, err, test.cause)
		require.ErrorContains(t, err, path)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(2<<20))
	}
}

func TestNPYCutShortAnywhere(t *testing.T) {
	file := fromNumPy(t, "shape/vector")
	for length := range file {
		_, err := readNPY(file[:length])
		require.ErrorIs(t, err, tensor.ErrNPY)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	}
}

func TestNPYPassesOnErrorsOfItsStream(t *testing.T) {
	broken := errors.New("broken")
	_, err := tensor.ReadNPY(iotest.ErrReader(broken))
	require.ErrorIs(t, err, broken)
	require.NotErrorIs(t, err, tensor.ErrNPY)

	reader, writer := io.Pipe()
	require.NoError(t, reader.CloseWithError(broken))
	require.ErrorIs(t, tensor.WriteNPY(writer, counting(number[int8])), broken)
}

func TestSaveNPY(t *testing.T) {
	folder := t.TempDir()
	path, x := filepath.Join(folder, "结果 0.npy"), counting(number[int64], 3)
	require.NoError(t, tensor.SaveNPY(path, counting(number[float32], 100)))
	require.NoError(t, tensor.SaveNPY(path, x))

	require.ErrorIs(t, tensor.SaveNPY(path, nil), tensor.ErrDType)
	require.ErrorIs(t, tensor.SaveNPY(path, &tensor.Tensor{}), tensor.ErrDType)
	require.ErrorIs(t, tensor.SaveNPY(path, counting(number[int8], slices.Repeat([]int{1}, 65)...)), tensor.ErrShape)
	requireSame(t, x, must(tensor.LoadNPY(path)))
	require.Len(t, must(os.ReadDir(folder)), 1, "a failure leaves nothing behind")

	require.Error(t, tensor.SaveNPY(folder, x))
	missing := filepath.Join(folder, "missing", "x.npy")
	_, loadErr := tensor.LoadNPY(missing)
	for _, err := range []error{loadErr, tensor.SaveNPY(missing, x)} {
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.ErrorContains(t, err, missing)
	}
}

func TestSaveNPYKeepsLinksAndPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.WriteFile(target, nil, 0o600))
	require.NoError(t, os.Symlink(target, link))
	x := counting(number[int8], 2)
	require.NoError(t, tensor.SaveNPY(link, x))
	requireSame(t, x, must(tensor.LoadNPY(target)))
	require.Equal(t, fs.FileMode(0o600), must(os.Stat(target)).Mode())
}

func FuzzReadNPY(f *testing.F) {
	for _, name := range []string{"shape/scalar", "shape/empty", "fortran_big_endian/int16", "version3/bool"} {
		f.Add(fromNumPy(f, name))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if x, err := readNPY(file); err == nil {
			requireSame(t, x, must(readNPY(writeNPY(t, x))))
		}
	})
}
