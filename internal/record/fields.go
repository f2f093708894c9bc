package record

import (
	"image"
	"math"

	"github.com/tholepin/thole/internal/document"
	"github.com/tholepin/thole/vision"
)

// OCR is the fields of a page of text.
type OCR struct {
	// Angle is the clockwise turn of the text.
	Angle int    `json:"angle,omitempty"`
	Lines []Line `json:"lines"`
}

// Line has its corners as x and y, clockwise from the top left of the upright page.
type Line struct {
	Text  string    `json:"text"`
	Score float32   `json:"score"`
	Box   [4][2]int `json:"box"`
	Words []Word    `json:"words,omitempty"`
}

// Word has its corners in the order of its line's.
type Word struct {
	Text string    `json:"text"`
	Box  [4][2]int `json:"box"`
}

// NewOCR returns the fields for a page, with or without its words.
func NewOCR(page document.Page, withWords bool) OCR {
	fields := OCR{page.Angle, make([]Line, len(page.Lines))}
	for i, line := range page.Lines {
		fields.Lines[i] = Line{Text: line.Text, Score: line.Score, Box: pairs(line.Box)}
		if !withWords {
			continue
		}
		for _, word := range line.Words {
			fields.Lines[i].Words = append(fields.Lines[i].Words, Word{word.Text, pairs(word.Box)})
		}
	}
	return fields
}

func pairs(box [4]image.Point) (corners [4][2]int) {
	for i, corner := range box {
		corners[i] = [2]int{corner.X, corner.Y}
	}
	return corners
}

// Class is how every record names one.
type Class struct {
	Number int    `json:"class"`
	Label  string `json:"label"`
}

// Scored is a class with its score.
type Scored struct {
	Class
	Score float32 `json:"score"`
}

func newScored(label vision.Label) Scored { return Scored{Class{label.Class, label.Name}, label.Score} }

// Classification is the fields of a classified picture.
type Classification struct {
	Labels []Scored `json:"labels"`
}

// NewClassification returns the fields for a picture's labels.
func NewClassification(labels []vision.Label) Classification {
	fields := Classification{make([]Scored, len(labels))}
	for i, label := range labels {
		fields.Labels[i] = newScored(label)
	}
	return fields
}

// Detection is the fields of a picture's objects.
type Detection struct {
	Boxes []Object `json:"boxes"`
}

// Object has its left, top, right and bottom, to a hundredth of a pixel.
type Object struct {
	Scored
	Box [4]float64 `json:"box"`
}

// NewDetection returns the fields for a picture's objects.
func NewDetection(objects []vision.Object) Detection {
	fields := Detection{make([]Object, len(objects))}
	for i, object := range objects {
		fields.Boxes[i].Scored = newScored(object.Label)
		for side, place := range []float32{object.Box.Left, object.Box.Top, object.Box.Right, object.Box.Bottom} {
			fields.Boxes[i].Box[side] = math.Round(100*float64(place)) / 100
		}
	}
	return fields
}

// Segmentation is the fields of a segmented picture.
type Segmentation struct {
	// Mask is the path of the saved mask, if there is one.
	Mask    string   `json:"mask,omitempty"`
	Classes []Region `json:"classes"`
}

// Region is a class with its share of the picture.
type Region struct {
	Class
	Share float64 `json:"share"`
}

// NewSegmentation returns the fields for a mask's regions.
func NewSegmentation(regions []vision.Region) Segmentation {
	fields := Segmentation{Classes: make([]Region, len(regions))}
	for i, region := range regions {
		fields.Classes[i] = Region{Class{region.Class, region.Name}, region.Share}
	}
	return fields
}
