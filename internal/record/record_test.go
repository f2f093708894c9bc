package record

import (
	"bytes"
	"errors"
	"image"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/document"
	"github.com/tholepin/thole/vision"
)

func TestFieldsFollowTheEnvelope(t *testing.T) {
	cat := vision.Label{Class: 3, Name: "cat", Score: 0.9}
	line := document.Line{Text: "a<b", Score: 0.5, Box: [4]image.Point{{1, 2}, {3, 2}, {3, 4}, {1, 4}}}
	line.Words = []document.Word{{Text: "a", Box: [4]image.Point{{1, 2}, {2, 2}, {2, 4}, {1, 4}}}}
	object := vision.Object{Label: cat, Box: vision.Box{Left: 0.126, Top: 1, Right: 2.5, Bottom: 3}}
	for want, fields := range map[string]any{
		`"lines":[]`: NewOCR(document.Page{}, true),
		`"angle":90,"lines":[{"text":"a<b","score":0.5,"box":[[1,2],[3,2],[3,4],[1,4]],` +
			`"words":[{"text":"a","box":[[1,2],[2,2],[2,4],[1,4]]}]}]`: NewOCR(document.Page{Angle: 90, Lines: []document.Line{line}}, true),
		`"lines":[{"text":"a<b","score":0.5,"box":[[1,2],[3,2],[3,4],[1,4]]}]`: NewOCR(document.Page{Lines: []document.Line{line}}, false),
		`"labels":[{"class":3,"label":"cat","score":0.9}]`:                     NewClassification([]vision.Label{cat}),
		`"boxes":[{"class":3,"label":"cat","score":0.9,"box":[0.13,1,2.5,3]}]`: NewDetection([]vision.Object{object}),
		`"classes":[{"class":0,"label":"sky","share":1}]`:                      NewSegmentation([]vision.Region{{Name: "sky", Share: 1}}),
	} {
		page, err := NewPage(8, 6, fields)
		require.NoError(t, err)
		assert.Equal(t, `{"file":"a.png","page":0,"width":8,"height":6,`+want+"}\n", string(Encode("a.png", []Page{page}, nil)))
	}
}

func TestAFailureFollowsThePagesBeforeIt(t *testing.T) {
	page, err := NewPage(8, 6, nil)
	require.NoError(t, err)
	lines := Encode("\xff", []Page{page}, errors.New("cut short"))
	assert.Equal(t, 2, bytes.Count(lines, []byte(`"file_base64":"/w=="`)))

	first, second, _ := bytes.Cut(lines, []byte("\n"))
	envelope, ok := Parse(first)
	require.True(t, ok)
	assert.Equal(t, "\xff", envelope.Path())
	assert.True(t, envelope.More)
	envelope, ok = Parse(second)
	require.True(t, ok)
	assert.Equal(t, "cut short", *envelope.Error)
	_, ok = Parse(first[:len(first)-1])
	assert.False(t, ok)
}
