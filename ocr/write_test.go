package ocr

import (
	"encoding/xml"
	"image"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWriteText(t *testing.T) {
	var text strings.Builder
	require.NoError(t, WriteText(&text, []Layout{
		{Lines: []LayoutLine{{Text: "Title"}, {Text: "Tea", Block: 1, Row: 1}, {Text: "2.50", Block: 1, Row: 1}, {Text: "a\f\x1b", Block: 1, Row: 2}}},
		{},
		{Lines: []LayoutLine{{Text: "End"}}},
	}))
	assert.Equal(t, "Title\n\nTea\t2.50\na \ufffd\n\f\fEnd\n", text.String())
}

func TestWriteHOCR(t *testing.T) {
	box := func(left, right int) [4]image.Point {
		return [4]image.Point{{left, 5}, {right, 4}, {right, 20}, {left, 21}}
	}
	page := Layout{Width: 100, Height: 50, Angle: 90, Lines: []LayoutLine{
		{Text: "</span> &中文", Score: 0.876, Box: box(-3, 80), Words: []Word{
			{Text: "</span>", Box: box(-3, 30)}, {Text: "&", Box: box(40, 50)}, {Text: "中", Box: box(50, 60)}, {Text: "文", Box: box(60, 85)},
		}},
		{Text: "שלום\x00", Box: box(90, 120), Block: 1},
	}}
	var file strings.Builder
	require.NoError(t, WriteHOCR(&file, "<a>\"; bbox 1\n\xff名.png", []Layout{page, {Width: 1, Height: 1}}))

	type element struct {
		Class    string    `xml:"class,attr"`
		Title    string    `xml:"title,attr"`
		Dir      string    `xml:"dir,attr"`
		Text     string    `xml:",chardata"`
		Children []element `xml:",any"`
	}
	var html struct {
		Body element `xml:"body"`
	}
	require.NoError(t, xml.Unmarshal([]byte(file.String()), &html))
	var got []string
	var walk func([]element)
	walk = func(elements []element) {
		for _, e := range elements {
			got = append(got, strings.TrimSpace(e.Class+e.Dir+": "+e.Title+" "+e.Text))
			walk(e.Children)
		}
	}
	walk(html.Body.Children)
	assert.Equal(t, []string{
		`ocr_page: image "<a>%22%3B bbox 1%0A%FF名.png"; bbox 0 0 100 50; ppageno 0`,
		"ocr_carea: bbox 0 4 80 21", "ocr_par: bbox 0 4 80 21", "ocr_line: bbox 0 4 80 21; textangle 270",
		"ocrx_word: bbox 0 4 30 21; x_wconf 88 </span>", "ocrx_word: bbox 40 4 50 21; x_wconf 88 &",
		"ocrx_word: bbox 50 4 60 21; x_wconf 88 中", "ocrx_word: bbox 60 4 80 21; x_wconf 88 文",
		"ocr_carea: bbox 90 4 100 21", "ocr_par: bbox 90 4 100 21", "ocr_linertl: bbox 90 4 100 21; textangle 270",
		"ocrx_word: bbox 90 4 100 21; x_wconf 0 שלום\ufffd",
		`ocr_page: image "<a>%22%3B bbox 1%0A%FF名.png"; bbox 0 0 1 1; ppageno 1`,
	}, got)
	assert.Equal(t, 1, strings.Count(file.String(), "</span> <span"))
}

func TestWriteRecords(t *testing.T) {
	var text strings.Builder
	box := [4]image.Point{{1, 2}, {3, 2}, {3, 4}, {1, 4}}
	require.NoError(t, WriteRecords(&text, "a.tiff", []Layout{
		{Width: 5, Height: 6, Angle: 90, Lines: []LayoutLine{{Text: "a<b", Score: 0.5, Box: box}}}, {Width: 7, Height: 8},
	}))
	assert.Equal(t, `{"file":"a.tiff","page":0,"width":5,"height":6,"more":true,"angle":90,"lines":[{"text":"a<b","score":0.5,"box":[[1,2],[3,2],[3,4],[1,4]]}]}
{"file":"a.tiff","page":1,"width":7,"height":8,"lines":[]}
`, text.String())
}
