package main

import (
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Package vision compares its answers on these with Paddle's.
const (
	tinyModels  = "../../vision/testdata/"
	widePicture = tinyModels + "wide.png"
)

// visionOutput returns what an image command prints, apart from its summary.
func visionOutput(t *testing.T, args ...string) string {
	t.Helper()
	got := invokeIn(t.Context(), args...)
	require.Zero(t, got.status, got.stderr)
	return got.stdout
}

func onlyPNG(t *testing.T, folder string) image.Image {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*.png"))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	file, err := os.Open(paths[0])
	require.NoError(t, err)
	defer file.Close()
	picture, err := png.Decode(file)
	require.NoError(t, err)
	return picture
}

func TestClassifyReadsTheDigitsWithNoFlags(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(visionOutput(t, "classify", digitsModel, example+"/pictures")), "\n")
	require.Len(t, lines, 10)
	for digit, line := range lines {
		assert.Regexp(t, fmt.Sprintf(`%d\.png: %[1]d \([01]\.\d{3}\)$`, digit), line)
	}
}

func TestClassifyTakesLabelsAndDraws(t *testing.T) {
	labels, drawn := filepath.Join(t.TempDir(), "names.txt"), t.TempDir()
	require.NoError(t, os.WriteFile(labels, []byte("a\r\nb\r\nc\r\n三\x1b[2J\r\ne\r\nf\r\ng\r\nh\r\ni\r\nj"), 0o666))
	args := []string{"classify", digitsModel, example + "/pictures/3.png", "--labels", labels}
	assert.Equal(t, escape("三\x1b[2J")+" (1.000)\n", visionOutput(t, args...))

	var record struct{ Labels []map[string]any }
	require.NoError(t, json.Unmarshal([]byte(visionOutput(t, append(args, "--json", "--top", "3", "--draw", drawn)...)), &record))
	require.Len(t, record.Labels, 3)
	assert.Equal(t, map[string]any{"class": 3.0, "label": "三\x1b[2J", "score": record.Labels[0]["score"]}, record.Labels[0])
	assert.Equal(t, image.Pt(256, 256), onlyPNG(t, drawn).Bounds().Size())
}

func TestDetectTakesItsRecipeFromFlags(t *testing.T) {
	drawn := t.TempDir()
	args := []string{
		"detect", tinyModels + "fractions", widePicture, "--size", "30", "--channels", "BGR", "--scale", "2/2", "--mean", "104,117,123", "--std", "127.5",
	}
	assert.Equal(t, "2 (0.716) 0,0 45,37\n", visionOutput(t, append(args, "--top", "1", "--draw", drawn)...))
	assert.Equal(t, image.Pt(97, 61), onlyPNG(t, drawn).Bounds().Size())
	assert.Regexp(t, `"width":97,"height":61,"boxes":\[\{"class":2,"label":"2","score":0\.71\d*,"box":\[([\d.]+,){3}[\d.]+\]\},`,
		visionOutput(t, append(args, "--json")...))
	assert.Contains(t, visionOutput(t, append(args, "--json", "--threshold", "1")...), `"boxes":[]`)
	assert.Equal(t, 9, strings.Count(visionOutput(t, append(args, "--threshold", "0")...), "\n"))
	fail(t, exitUsage, "cannot be negative", append(args, "--threshold", "-2")...)
}

func TestSegmentSavesTheMask(t *testing.T) {
	models, err := filepath.Abs(tinyModels)
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	args := []string{"segment", models + "/class_map", models + "/wide.png", "--json"}
	assert.NotContains(t, visionOutput(t, append(args, "--masks", "")...), `"mask"`)
	assert.NoDirExists(t, "masks")

	var record struct {
		Mask    string
		Classes []struct {
			Class uint8
			Share float64
		}
	}
	require.NoError(t, json.Unmarshal([]byte(visionOutput(t, append(args, "--draw", "drawn")...)), &record))
	assert.FileExists(t, record.Mask)
	mask := onlyPNG(t, "masks").(*image.Paletted)
	assert.Equal(t, image.Rect(0, 0, 97, 61), mask.Rect)
	assert.Equal(t, mask.Rect, onlyPNG(t, "drawn").Bounds())
	require.Len(t, record.Classes, 3)
	for _, region := range record.Classes {
		assert.Equal(t, float64(strings.Count(string(mask.Pix), string([]byte{region.Class})))/(97*61), region.Share)
	}
}

func TestAssumedValuesAreAnnounced(t *testing.T) {
	const notice = "has no config"
	assert.Contains(t, invokeIn(t.Context(), "classify", tinyModels+"logits", widePicture).stderr, notice)
	assert.NotContains(t, invokeIn(t.Context(), "classify", tinyModels+"logits", widePicture, "--mean", "0.5").stderr, notice)
	assert.NotContains(t, invokeIn(t.Context(), "classify", digitsModel, widePicture).stderr, notice)
}

func TestVisionCommandsRefuse(t *testing.T) {
	fail(t, exitUsage, "want a PATH", "classify", digitsModel)
	fail(t, exitUsage, "such as 640x480", "detect", digitsModel, widePicture, "--size", "3x")
	fail(t, exitUsage, "cannot be 0", "classify", digitsModel, widePicture, "--scale", "0")
	fail(t, exitUsage, "1 or 3 values", "classify", digitsModel, widePicture, "--mean", "1,2")
	fail(t, exitFailure, "missing.txt", "classify", digitsModel, widePicture, "--labels", "missing.txt")
	fail(t, exitFailure, "for classification, not segmentation", "segment", digitsModel, widePicture)

	args := []string{"classify", digitsModel, widePicture, "-o", filepath.Join(t.TempDir(), "out.jsonl"), "--resume"}
	visionOutput(t, args...)
	fail(t, exitFailure, "--top", append(args, "--top", "2")...)
}
