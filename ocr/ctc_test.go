package ocr

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tholepin/thole/internal/document"
)

func TestDecoding(t *testing.T) {
	a := dictionary{entries: []string{"a", "b"}}.alphabet(4)
	text, score := a.decode([]step{{0, 0.1, 0}, {1, 0.5, 0}, {1, 0.9, 0}, {0, 0.1, 0}, {1, 1, 0}, {3, 0.25, 0}, {2, 0.75, 0}, {2, 0.1, 0}})
	assert.Equal(t, "aa b", document.Text(text))
	assert.Equal(t, float32(0.625), score)
	text, score = a.decode([]step{{0, 1, 0}})
	assert.Zero(t, text)
	assert.Zero(t, score)
}

func TestArabicIsPutInLogicalOrder(t *testing.T) {
	decode := func(entries []string, classes ...int32) string {
		var steps []step
		for _, class := range classes {
			steps = append(steps, step{class, 1, 0})
		}
		text, _ := dictionary{entries: entries}.alphabet(len(entries) + 2).decode(steps)
		return document.Text(text)
	}
	const beh, teh = "\u0628", "\u062a"
	arabic := []string{beh, teh, "1", "2", ","}
	assert.Equal(t, teh+beh+" 12", decode(arabic, 3, 4, 6, 1, 2))
	assert.Equal(t, "1,2", decode(arabic, 3, 5, 4), "a line with no Arabic")
	assert.Equal(t, beh+"ab", decode(strings.Split(beh+"abcdefghijklmnopqrstuvwxyz", ""), 1, 2, 3), "a dictionary of another script")
}

func TestDoubtGoesByTheSurestStepOfEachRun(t *testing.T) {
	assert.Equal(t, float32(0.9), weakest([]step{{blank, 1, 0}, {blank, 0.5, 0}, {7, 0.5, 0}, {7, 0.9, 0}}))
	assert.Equal(t, float32(0.6), weakest([]step{{blank, 1, 0}, {7, 0.6, 0}, {8, 0.9, 0}}))
	assert.Equal(t, float32(0.6), weakest([]step{{7, 1, 0}, {blank, 0.6, 0}, {7, 1, 0}}))
}
