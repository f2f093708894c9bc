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

func TestOCRDownloadsItsDefaults(t *testing.T) {
	server := hubtest.Start(t)
	server.Commit(strings.TrimPrefix(ocr.DefaultRec, "hf:"), "main", hubtest.Folder(t, toyOCR+"rec"))
	recognized(t, "ocr", "--no-detect", toyNumbers)
	fail(t, exitFailure, ocr.DefaultDet, "ocr", toyNumbers)
	server.Commit(strings.TrimPrefix(ocr.DefaultDet, "hf:"), "main", hubtest.Folder(t, toyOCR+"det"))
	assert.Equal(t, numbersText, recognized(t, "ocr", toyNumbers))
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
