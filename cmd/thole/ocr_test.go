package main

import (
	"encoding/json"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/hubtest"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/ocr"
)

const (
	toyOCR      = "../../ocr/testdata/"
	toyNumbers  = toyOCR + "numbers.png"
	numbersText = "2718\n31415\n1234567890\n"
)

func toyOCRArgs(more ...string) []string {
	return slices.Concat([]string{"ocr", "--det", toyOCR + "det", "--rec", toyOCR + "rec"}, more)
}

func recognized(t *testing.T, args ...string) string {
	t.Helper()
	got := invokeIn(t.Context(), args...)
	require.Zero(t, got.status, got.stderr)
	return got.stdout
}

func TestOCRWithLocalModelsNeedsNoHub(t *testing.T) {
	hubtest.Start(t) // It has no models.
	assert.Equal(t, numbersText, recognized(t, toyOCRArgs(toyNumbers)...))
	assert.Equal(t, "2718\n\n"+numbersText, recognized(t, toyOCRArgs(toyOCR+"pages.tiff")...))
}

func TestOCRReadsWithPaddleLiteFiles(t *testing.T) {
	const lite = "testdata/lite/" // The toy models, converted by scripts/lite/toy_ocr.py.
	assert.Equal(t, numbersText, recognized(t, "ocr", "--det", lite+"det", "--rec", lite+"rec", toyNumbers))
	assert.Equal(t, numbersText, recognized(t, "ocr", "--det", lite+"det/model.nb", "--rec", lite+"rec/model.nb", toyNumbers))
}

func TestOCRMakesDoWithAHubThatHasOnlyV5(t *testing.T) {
	server := hubtest.Start(t)
	server.Commit(strings.TrimPrefix(ocr.DefaultRec, "hf:"), "main", hubtest.Folder(t, toyOCR+"rec"))
	recognized(t, "ocr", "--no-detect", toyNumbers)
	fail(t, exitFailure, ocr.DefaultDet, "ocr", toyNumbers)
	server.Commit(strings.TrimPrefix(ocr.DefaultDet, "hf:"), "main", hubtest.Folder(t, toyOCR+"det"))
	assert.Equal(t, numbersText, recognized(t, "ocr", toyNumbers))
}

// publishToys puts the toy models on the hub, with a dictionary that shows which recogniser has read.
func publishToys(t *testing.T, server *hubtest.Server, det, rec, digits string) {
	server.Commit("PaddlePaddle/"+det, "main", hubtest.Folder(t, toyOCR+"det"))
	files := hubtest.Folder(t, toyOCR+"rec")
	files["dict.txt"] = strings.Join(strings.Split(digits, ""), "\n")
	server.Commit("PaddlePaddle/"+rec, "main", files)
}

func TestOCRChoosesBySizeAndLanguage(t *testing.T) {
	server := hubtest.Start(t)
	publishToys(t, server, "PP-OCRv6_tiny_det_onnx", "PP-OCRv6_tiny_rec_onnx", "abcdefghij")
	publishToys(t, server, "PP-OCRv5_server_det", "el_PP-OCRv5_mobile_rec", "αβγδεζηθικ")
	assert.Contains(t, recognized(t, "ocr", "--size", "tiny", toyNumbers), "chbi\n")
	assert.Contains(t, recognized(t, "ocr", "--lang", "el", toyNumbers), "γθβι\n")
	assert.Contains(t, invokeIn(t.Context(), "ocr", "--size", "tiny", "--lang", "vi", toyNumbers).stderr, "tone marks")
	fail(t, exitUsage, "no kana", "ocr", "--size", "tiny", "--lang", "japan", toyNumbers)
	fail(t, exitUsage, "--lang cannot be empty", "ocr", "--lang", "", toyNumbers)
}

func TestOCRResumesWithTheDefaultsThatBegan(t *testing.T) {
	server, folder := hubtest.Start(t), t.TempDir()
	run := func(output string, pictures ...string) (records, said string) {
		output = filepath.Join(folder, output)
		got := invokeIn(t.Context(), append([]string{"ocr", "--resume", "-o", output}, pictures...)...)
		require.Zero(t, got.status, got.stderr)
		content, err := os.ReadFile(output)
		require.NoError(t, err)
		return string(content), got.stderr
	}
	publishToys(t, server, "PP-OCRv5_mobile_det", "PP-OCRv5_mobile_rec", "0123456789")
	_, said := run("old", toyNumbers)
	assert.Contains(t, said, "using the older PP-OCRv5 mobile, since")
	publishToys(t, server, "PP-OCRv6_small_det_onnx", "PP-OCRv6_small_rec_onnx", "abcdefghij")
	run("new", toyNumbers)

	pictures := []string{toyNumbers}
	for _, cache := range []string{server.Cache, t.TempDir()} {
		t.Setenv("THOLE_CACHE", cache)
		pictures = append(pictures, toyNumbers)
		records, said := run("old", pictures...)
		assert.Equal(t, len(pictures), strings.Count(records, `"2718"`))
		assert.Contains(t, said, "with which the output was begun")
		records, said = run("new", pictures...)
		assert.Equal(t, len(pictures), strings.Count(records, `"chbi"`))
		assert.NotContains(t, said, "PP-OCRv5")
	}

	other := filepath.Join(folder, "other")
	recognized(t, toyOCRArgs("-o", other, toyNumbers)...)
	fail(t, exitFailure, "--rec was", "ocr", "--resume", "-o", other, toyNumbers)
}

func TestOCRCompletesALoneModelByItsForm(t *testing.T) {
	hubtest.Start(t) // It has no models, so the error names the one that was sought.
	fail(t, exitFailure, "PP-OCRv5_mobile_rec", "ocr", "--det", toyOCR+"det", toyNumbers)
	fail(t, exitFailure, "PP-OCRv6_small_rec_onnx", "ocr", "--det", testenv.Shared(t, "onnx", "PP-OCRv6_tiny", "det.onnx"), toyNumbers)
}

func TestOCRTurnOrderAndWords(t *testing.T) {
	assert.NotRegexp(t, "angle|words", recognized(t, toyOCRArgs("--json", toyNumbers)...))
	assert.Contains(t, recognized(t, toyOCRArgs("--json", "--words", toyNumbers)...), `"words":[{"text":"2718","box":[[`)
	assert.Contains(t, recognized(t, toyOCRArgs("--json", "--rotate", "180", toyNumbers)...), `"angle":180,`)
	fail(t, exitUsage, "auto, 0, 90, 180, 270", toyOCRArgs("--rotate", "45", toyNumbers)...)
	fail(t, exitUsage, "auto, rows", toyOCRArgs("--order", "columns", toyNumbers)...)
}

func TestOCRResumesWithTheReadingThatBegan(t *testing.T) {
	output := filepath.Join(t.TempDir(), "pages.jsonl")
	recognized(t, toyOCRArgs("-o", output, toyNumbers)...)
	recognized(t, toyOCRArgs("-o", output, "--resume", "--order", "AUTO", toyNumbers)...)
	fail(t, exitFailure, "--order was", toyOCRArgs("-o", output, "--resume", "--order", "rows", toyNumbers)...)

	enterReleased(t)
	t.Setenv("HF_HUB_OFFLINE", "1")
	fail(t, exitFailure, "--rotate was unset", "ocr", "pages", "-o", "default.jsonl", "--resume", "--rotate", "auto")
	var f ocrFlags
	f.images.resume, f.images.output = true, "default.jsonl"
	f.continueReading(&f.config)
	assert.Equal(t, ocr.Config{Rotate: "0", Order: "rows", FixedScale: true}, f.config)
}

func TestOCRRecords(t *testing.T) {
	var record struct {
		File                string
		Page, Width, Height int
		Lines               []struct {
			Text  string
			Score float64
			Box   [][]int
		}
	}
	decoder := json.NewDecoder(strings.NewReader(recognized(t, toyOCRArgs("--json", toyNumbers)...)))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&record))
	assert.Equal(t, []any{toyNumbers, 0, 320, 128}, []any{record.File, record.Page, record.Width, record.Height})
	require.Len(t, record.Lines, 3)
	line := record.Lines[0]
	assert.Equal(t, "2718", line.Text)
	assert.InDelta(t, 0.75, line.Score, 0.25)
	assert.InDeltaSlice(t, []int{20, 20, 85, 20, 85, 48, 20, 48}, slices.Concat(line.Box...), 8)

	assert.Contains(t, recognized(t, toyOCRArgs("--json", "--min-score", "1", toyNumbers)...), `"lines":[]`)
}

func TestOCRTakesZeroAtItsWord(t *testing.T) {
	assert.NotEqual(t, numbersText, recognized(t, toyOCRArgs("--unclip-ratio", "0", toyNumbers)...))
}

func TestOCRDraws(t *testing.T) {
	folder := t.TempDir()
	recognized(t, toyOCRArgs("--draw", folder, toyNumbers)...)
	drawn, err := filepath.Glob(filepath.Join(folder, "*.png"))
	require.NoError(t, err)
	require.Len(t, drawn, 1)
	file, err := os.Open(drawn[0])
	require.NoError(t, err)
	defer file.Close()
	picture, err := png.Decode(file)
	require.NoError(t, err)
	require.Equal(t, image.Rect(0, 0, 320, 128), picture.Bounds())
	coloured := 0
	for y := range 128 {
		if red, green, blue, _ := picture.At(170, y).RGBA(); red != green || green != blue {
			coloured++
		}
	}
	assert.GreaterOrEqual(t, coloured, 2, "the last line's top and bottom")
}

func TestOCRErrors(t *testing.T) {
	fail(t, exitUsage, "want a PATH", toyOCRArgs()...)
	fail(t, exitUsage, "cannot be empty", toyOCRArgs("--rec", "", toyNumbers)...)
	fail(t, exitUsage, "needs no --det", toyOCRArgs("--no-detect", toyNumbers)...)
	fail(t, exitUsage, "--min-score cannot be negative", toyOCRArgs("--min-score", "-1", toyNumbers)...)
	fail(t, exitUsage, "at most 1", toyOCRArgs("--threshold", "30", toyNumbers)...)
	fail(t, exitFailure, "is it the recogniser?", toyOCRArgs("--det", toyOCR+"rec", toyNumbers)...)
	fail(t, exitFailure, "missing.txt", toyOCRArgs("--dict", "missing.txt", toyNumbers)...)
}

func TestOCRReadsThePublishedWord(t *testing.T) {
	assert.Equal(t, "LITTLE\n", recognized(t, "ocr", "--det", testenv.Shared(t, "models", "ch_PP-OCRv3_det"),
		"--rec", testenv.Shared(t, "models", "en_number_mobile_v2.0_rec"), testenv.Shared(t, "images", "word_308.png")))
}
