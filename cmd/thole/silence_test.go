package main

import (
	"bytes"
	"image"
	"image/color/palette"
	"image/gif"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/hubtest"
)

// noticeOf returns the standard error of a command that succeeds.
func noticeOf(t *testing.T, args ...string) string {
	t.Helper()
	got := invokeIn(t.Context(), args...)
	require.Zero(t, got.status, got.stderr)
	return got.stderr
}

func TestUnknownAttributesAreListedAndAnnounced(t *testing.T) {
	const known = `{"AT":{"#":"0.a_str","D":"EXPLICIT"},"N":"padding_algorithm"}`
	model := edited(t, known, known+`,{"AT":{"#":"0.a_bool","D":true},"N":"mirror"}`)
	const entry = "conv2d (attribute mirror)"
	assert.Contains(t, succeed(t, "inspect", model), entry)
	assert.Contains(t, succeedJSON[struct{ Ignored []string }](t, "inspect", model).Ignored, entry)
	assert.Contains(t, noticeOf(t, "run", model, "-i", digitsInput), entry)
	assert.Contains(t, noticeOf(t, "classify", model, digitPictures), entry)
}

func TestTheNoticeDependsOnWhatTheConfigGave(t *testing.T) {
	model := t.TempDir()
	require.NoError(t, os.CopyFS(model, os.DirFS(digitsModel)))
	config := hubtest.Folder(t, model)["inference.yml"]
	require.NoError(t, os.WriteFile(filepath.Join(model, "inference.yml"), []byte(strings.Replace(config, "PreProcess", "Preprocessing", 1)), 0o666))
	assert.Contains(t, noticeOf(t, "classify", model, digitPictures), "inference.yml has no step that normalises")
	assert.NotContains(t, noticeOf(t, "classify", model, digitPictures, "--scale", "1"), "assumed")

	enterReleased(t)
	assert.NotContains(t, noticeOf(t, "segment", "deployed", "digits"), "assumed")
	require.NoError(t, os.WriteFile("deployed/deploy.yaml", []byte("Deploy: {transform: [{type: Normalize}]}"), 0o666))
	assert.Contains(t, noticeOf(t, "segment", "deployed", "digits"), "lists no steps")
}

func TestAPrefixIsAModel(t *testing.T) {
	prefix := digitsModel + "/inference"
	assert.Equal(t, succeed(t, "run", digitsModel, "-i", digitsInput), succeed(t, "run", prefix, "-i", digitsInput))
	output := filepath.Join(t.TempDir(), "out.jsonl")
	assert.NotContains(t, noticeOf(t, "classify", prefix, digitPictures, "-o", output), "assumed")
	assert.Contains(t, noticeOf(t, "classify", digitsModel, digitPictures, "-o", output, "--resume"), "10 done earlier")
	fail(t, exitFailure, "infer:", "inspect", digitsModel+"/infer")
}

func TestRunReplacesOnlyEarlierResults(t *testing.T) {
	digits := hubtest.Folder(t, example)["digits.npy"]
	for _, flags := range [][]string{nil, {"--batch", "4", "--force"}} {
		folder := t.TempDir()
		first, two := filepath.Join(folder, "0.npy"), filepath.Join(t.TempDir(), "two.npy")
		run := func(input string) []string {
			return slices.Concat([]string{"run", digitsModel, "-i", "x=" + input, "-o", folder}, flags)
		}
		require.NoError(t, os.WriteFile(first, []byte(digits), 0o666))
		fail(t, exitFailure, "also an input", run(first)...)
		assert.Equal(t, hubtest.Files{"0.npy": digits}, hubtest.Folder(t, folder))

		assert.NotContains(t, noticeOf(t, run(example+"/digits.npy")...), "thole:")
		for _, name := range []string{"1.npy", "01.npy", "2"} {
			require.NoError(t, os.WriteFile(filepath.Join(folder, name), nil, 0o666))
		}
		assert.Contains(t, noticeOf(t, run(example+"/digits.npy")...), "did not write 1.npy, left")

		require.NoError(t, os.WriteFile(two, []byte(digits+digits), 0o666))
		assert.Contains(t, noticeOf(t, run(two)...), "two.npy goes on after its first array")
	}
}

func TestAnInputsErrorNamesItOnce(t *testing.T) {
	for _, path := range []string{digitPictures, digitPictures + "/0.png"} {
		assert.Equal(t, 1, strings.Count(invokeIn(t.Context(), "run", digitsModel, "-i", "x="+path).stderr, path))
	}
}

func TestRunKeepsPermissionsAndLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it has neither")
	}
	for _, flags := range [][]string{nil, {"--batch", "4", "--force"}} {
		folder, target := t.TempDir(), filepath.Join(t.TempDir(), "kept.npy")
		require.NoError(t, os.Symlink(target, filepath.Join(folder, "0.npy")))
		args := append([]string{"run", digitsModel, "-i", digitsInput, "-o", folder}, flags...)
		noticeOf(t, args...)
		for _, mode := range []os.FileMode{0o600, 0o666} {
			require.NoError(t, os.Truncate(target, 0))
			require.NoError(t, os.Chmod(target, mode))
			noticeOf(t, args...)
			info, err := os.Stat(target)
			require.NoError(t, err)
			assert.Equal(t, mode, info.Mode())
			assert.Positive(t, info.Size())
		}
	}
}

func TestAnAnimationGetsANotice(t *testing.T) {
	frame := image.NewPaletted(image.Rect(0, 0, 8, 8), palette.Plan9)
	for frames := 1; frames <= 2; frames++ {
		var file bytes.Buffer
		require.NoError(t, gif.EncodeAll(&file, &gif.GIF{Image: slices.Repeat([]*image.Paletted{frame}, frames), Delay: make([]int, frames)}))
		path := filepath.Join(t.TempDir(), "a.gif")
		require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
		printed := invokeIn(t.Context(), "classify", "../../examples/digits/model", path)
		assert.Zero(t, printed.status)
		assert.Equal(t, frames > 1, strings.Contains(printed.stderr, "only the first frame"))
	}
}
