package ocr

import (
	"fmt"
	"image"
	"image/color"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tholepin/thole/internal/base/workers"
)

func TestShortLinesReadInGroupsAsTheyDoAlone(t *testing.T) {
	config, picture := v6(t, "tiny"), filled(900, 700, color.White)
	config.Words = true
	var want []string
	for i := range 72 {
		want = append(want, fmt.Sprint(137*(i+1)*(i+1)))
		write(t, picture, image.Pt(20+i%6*145, 45+i/6*55), 24, color.Black, want[i])
	}
	grouped, alone := open(t, config), open(t, config)
	assert.True(t, grouped.recognizer.grouped)
	alone.recognizer.grouped = false
	assert.Equal(t, want, texts(read(t, grouped, picture)))
	assert.Equal(t, layoutOf(t, alone, picture), layoutOf(t, grouped, picture))
}

func TestGroupsShareACanvasAndAreUnread(t *testing.T) {
	reader := &Reader{recognizer: &recognizer{grouped: true, height: 48, widest: widestCanvas, padding: padding{least: 64, trained: 320}}}
	var lines []*line
	for _, width := range []int{400, 400, 120, 125, 128, 128, 60, 50, 40} {
		lines = append(lines, &line{box: cornersOf(image.Rect(0, 0, width, 48))})
	}
	lines[8].read = true
	sizes := func(lines []*line) (all []int) {
		for _, g := range reader.groups(lines) {
			all = append(all, len(g.lines))
		}
		return all
	}
	assert.Equal(t, []int{1, 1, 3, 1, 2, 1}, sizes(slices.Repeat(lines, 2*workers.Size()))[:6])
	assert.Equal(t, []int{1, 1, 1}, sizes(lines[2:5]), "few lines are left to the threads")
}
