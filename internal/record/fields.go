package record

import (
	"math"

	"github.com/tholepin/thole/ocr"
	"github.com/tholepin/thole/vision"
)

// OCR is the fields of a page of text.
type OCR struct {
	Lines []Line `json:"lines"`
}

// Line has its corners as x and y, clockwise from the top left.
type Line struct {
	Text  string    `json:"text"`
	Score float32   `json:"score"`
	Box   [4][2]int `json:"box"`
}

// NewOCR returns the fields for a page's lines.
func NewOCR(lines []ocr.Line) OCR {
	fields := OCR{make([]Line, len(lines))}
	for i, line := range lines {
		fields.Lines[i] = Line{Text: line.Text, Score: line.Score}
		for c, corner := range line.Box {
			fields.Lines[i].Box[c] = [2]int{corner.X, corner.Y}
		}
	}
	return fields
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
