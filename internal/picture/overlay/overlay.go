// Package overlay draws results on a picture: outlines, captions and masks, in a colour for each class.
package overlay

import (
	"image"
	"image/color"
	"math"

	"golang.org/x/image/font"

	"github.com/tholepin/thole/internal/picture/raster"
)

// Canvas draws on one picture, with lines and text whose size follows the picture's.
type Canvas struct {
	picture *raster.RGB
	face    font.Face
	// captions are the places that are taken.
	captions []image.Rectangle
}

// New returns a canvas that draws on the picture itself.
func New(picture *raster.RGB) *Canvas { return &Canvas{picture: picture} }

// Image returns a copy of the picture, in the type that the standard encoders write fastest.
func (c *Canvas) Image() *image.RGBA {
	rgba := image.NewRGBA(c.picture.Bounds())
	for y := range c.picture.Height {
		to := rgba.Pix[y*rgba.Stride:]
		for from := c.picture.Row(y); len(from) >= raster.Channels; from, to = from[raster.Channels:], to[4:] {
			to[0], to[1], to[2], to[3] = from[0], from[1], from[2], 0xff
		}
	}
	return rgba
}

// Colour returns a class's colour. Hues advance by the golden angle, so near classes differ most.
func Colour(class int) color.RGBA {
	const goldenTurn, saturation, value = 0.381966, 0.85, 235
	_, hue := math.Modf(math.Abs(float64(class)) * goldenTurn)
	channel := func(sector float64) uint8 {
		k := math.Mod(sector+hue*6, 6)
		return uint8(value * (1 - saturation*max(0, min(k, 4-k, 1))))
	}
	return color.RGBA{channel(5), channel(3), channel(1), 0xff}
}

// Paletted returns a map of classes in their colours, with class 0 black. It shares the map's pixels.
func Paletted(classes *image.Gray) *image.Paletted {
	palette := color.Palette{color.RGBA{A: 0xff}}
	for class := 1; class <= math.MaxUint8; class++ { // With fewer, a PNG would have fewer bits to a pixel.
		palette = append(palette, Colour(class))
	}
	return &image.Paletted{Pix: classes.Pix, Stride: classes.Stride, Rect: classes.Rect, Palette: palette}
}

// size is the side of a square with the picture's area.
func (c *Canvas) size() float64 {
	return math.Sqrt(float64(c.picture.Width) * float64(c.picture.Height))
}

// Outline joins corners, and the last to the first. They may lie outside the picture.
func (c *Canvas) Outline(corners []image.Point, class int) {
	width := max(min(2, c.size()/50), c.size()/350, 1)
	for i, from := range corners {
		c.line(from, corners[(i+1)%len(corners)], width/2, Colour(class))
	}
}

// Box outlines a rectangle.
func (c *Canvas) Box(box image.Rectangle, class int) {
	c.Outline([]image.Point{box.Min, {box.Max.X, box.Min.Y}, box.Max, {box.Min.X, box.Max.Y}}, class)
}

// line covers each pixel by how far its centre is within radius of the segment.
func (c *Canvas) line(from, to image.Point, radius float64, ink color.RGBA) {
	reach := int(radius) + 2
	area := image.Rectangle{from, to}.Canon().Inset(-reach).Intersect(c.picture.Bounds())
	dx, dy := float64(to.X-from.X), float64(to.Y-from.Y)
	squared := max(dx*dx+dy*dy, 1)
	for y := area.Min.Y; y < area.Max.Y; y++ {
		py := float64(y-from.Y) + 0.5
		left, right := area.Min.X, area.Max.X
		if dy != 0 { // A slanted line crosses little of each row.
			middle, half := float64(from.X)+py*dx/dy, float64(reach)*math.Sqrt(squared)/math.Abs(dy)
			left, right = int(max(float64(left), middle-half)), int(min(float64(right), middle+half))
		}
		for x := left; x < right; x++ {
			px := float64(x-from.X) + 0.5
			along := max(0, min((px*dx+py*dy)/squared, 1))
			if cover := radius + 0.5 - math.Hypot(px-along*dx, py-along*dy); cover > 0 {
				c.blend(x, y, ink, uint8(255*min(cover, 1)))
			}
		}
	}
}

// Mask tints each pixel by its class in a map of the picture's size. Class 0 is left as it is.
func (c *Canvas) Mask(classes *image.Gray) {
	var colours [256]color.RGBA
	for class := range colours {
		colours[class] = Colour(class)
	}
	for y := range c.picture.Height {
		for x, class := range classes.Pix[y*classes.Stride:][:c.picture.Width] {
			if class != 0 {
				c.blend(x, y, colours[class], 0x80)
			}
		}
	}
}

func (c *Canvas) blend(x, y int, ink color.RGBA, opacity uint8) {
	pixel := c.picture.Row(y)[x*raster.Channels:]
	for i, value := range [...]uint8{ink.R, ink.G, ink.B} {
		pixel[i] = uint8((int(pixel[i])*int(255-opacity) + int(value)*int(opacity) + 127) / 255)
	}
}
