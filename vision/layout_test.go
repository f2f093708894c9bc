package vision

import (
	"image"
	"testing"

	"github.com/stretchr/testify/assert"
)

// What is kept is the answer of PaddleX 3.7.2's DetPostProcess and LayoutAnalysisProcess.
func TestBoxesThatPaddleXDrops(t *testing.T) {
	type box struct {
		name string
		Box
	}
	const small, v2 = "PP-DocLayout-S", "PP-DocLayoutV2"
	wide, tall := image.Pt(200, 100), image.Pt(200, 200)
	text, inner, whole := box{"text", Box{0, 0, 100, 50}}, Box{10, 10, 60, 40}, Box{0, 0, 200, 200}
	for name, c := range map[string]struct {
		model string
		size  image.Point
		boxes []box
		kept  []int
	}{
		"most of a wide page":  {small, wide, []box{{"image", Box{0, 0, 170, 100}}, text}, []int{1}},
		"most of a tall page":  {small, tall, []box{{"image", Box{0, 0, 170, 200}}, text}, []int{0, 1}},
		"all of a tall page":   {v2, tall, []box{{"image", whole}, text}, []int{1}},
		"nothing but pages":    {small, tall, []box{{"image", whole}, {"image", whole}}, []int{0, 1}},
		"a page of a table":    {small, tall, []box{{"table", whole}, text}, []int{0, 1}},
		"nested, older model":  {small, tall, []box{{"text", inner}, text}, []int{0, 1}},
		"nested":               {v2, tall, []box{{"text", inner}, text}, []int{1}},
		"equal":                {v2, tall, []box{text, text}, []int{0}},
		"in a table":           {v2, tall, []box{{"table", text.Box}, {"text", inner}}, []int{0}},
		"a seal on a table":    {v2, tall, []box{{"table", text.Box}, {"seal", inner}}, []int{0, 1}},
		"tiny once rounded":    {v2, tall, []box{{"text", Box{150, 0, 155.4, 90}}, {"text", Box{160, 0, 165.6, 90}}}, []int{1}},
		"frame of references":  {v2, tall, []box{{"reference", whole}, text}, []int{1}},
		"a formula, partly in": {v2, tall, []box{text, {"inline_formula", Box{70, 0, 120, 20}}, {"text", Box{70, 30, 120, 50}}}, []int{0, 2}},
	} {
		var found []candidate
		for i, b := range c.boxes {
			found = append(found, candidate{Object: Object{Label{Class: i, Name: b.name}, b.Box}})
		}
		var kept []int
		for _, k := range filterAsPaddleX(c.model, found, c.size) {
			kept = append(kept, k.Class)
		}
		assert.Equal(t, c.kept, kept, name)
	}
}
