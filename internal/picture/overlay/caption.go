package overlay

import (
	"image"
	"image/color"
	"slices"
	"strings"
	"sync"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// typeface has Latin, Greek and Cyrillic letters, in 150 kB.
var typeface = sync.OnceValue(func() *opentype.Font { return must(opentype.Parse(gomedium.TTF)) })

// must is for errors that only a change to the built-in font could cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// CanWrite reports whether the font has every character of a text.
func CanWrite(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		glyph, err := typeface().GlyphIndex(nil, r)
		return err != nil || glyph == 0
	})
}

// Caption writes a line on a tab that stands on a point. The tab moves to stay within the picture, and
// down, where there is room, to clear earlier ones. So captions at (0, 0) make a list.
func (c *Canvas) Caption(at image.Point, text string, class int) {
	if c.face == nil {
		c.face = must(opentype.NewFace(typeface(), &opentype.FaceOptions{Size: max(12, c.size()/50), DPI: 72, Hinting: font.HintingFull}))
	}
	metrics := c.face.Metrics()
	margin := metrics.Descent.Ceil()
	const maxRunes = 200 // More fit on no picture of a usual shape.
	if runes := []rune(text); len(runes) > maxRunes {
		text = string(runes[:maxRunes])
	}
	size := image.Pt(font.MeasureString(c.face, text).Ceil()+2*margin, metrics.Ascent.Ceil()+margin)
	tab := c.place(at, size)

	letters := image.NewAlpha(tab)
	pen := font.Drawer{Dst: letters, Src: image.Opaque, Face: c.face, Dot: fixed.P(tab.Min.X+margin, tab.Max.Y-margin)}
	pen.DrawString(text)
	ground, ink := Colour(class), color.RGBA{}
	if color.GrayModel.Convert(ground).(color.Gray).Y < 0x80 {
		ink = color.RGBA{0xff, 0xff, 0xff, 0xff}
	}
	visible := tab.Intersect(c.picture.Bounds())
	for y := visible.Min.Y; y < visible.Max.Y; y++ {
		for x := visible.Min.X; x < visible.Max.X; x++ {
			c.blend(x, y, ground, 0xff)
			c.blend(x, y, ink, letters.AlphaAt(x, y).A)
		}
	}
}

func (c *Canvas) place(at, size image.Point) image.Rectangle {
	corner := image.Pt(max(0, min(at.X, c.picture.Width-size.X)), max(0, min(at.Y, c.picture.Height)-size.Y))
	tab := image.Rectangle{corner, corner.Add(size)}
	for lower := tab; lower.Max.Y <= c.picture.Height; lower = lower.Add(image.Pt(0, size.Y)) {
		if !slices.ContainsFunc(c.captions, lower.Overlaps) {
			c.captions = append(c.captions, lower)
			return lower
		}
	}
	return tab
}
