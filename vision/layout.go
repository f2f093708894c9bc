package vision

import (
	"image"
	"math"
	"slices"
)

// The rules in this file are those by which PaddleX 3.7 drops boxes. They go by the labels' names.

// analysesLayout lists the models that PaddleX gives all the rules. Its other detectors get only withoutPageImages.
var analysesLayout = []string{"PP-DocLayoutV2", "PP-DocLayoutV3"}

// filterAsPaddleX takes boxes in the order of reading, in a picture of the given size.
func filterAsPaddleX(model string, found []candidate, size image.Point) []candidate {
	if slices.Contains(analysesLayout, model) {
		return withoutOverlaps(withoutPageImages(found, size, Box.rounded))
	}
	return withoutPageImages(found, size, func(b Box) Box { return b })
}

func (b Box) rounded() Box {
	round := func(v float32) float32 { return float32(math.RoundToEven(float64(v))) }
	return Box{round(b.Left), round(b.Top), round(b.Right), round(b.Bottom)}
}

// withoutPageImages drops each image that is nearly the whole page, unless nothing else was found.
func withoutPageImages(found []candidate, size image.Point, measured func(Box) Box) []candidate {
	share := 0.93
	if size.X > size.Y {
		share = 0.82
	}
	isPage := func(c candidate) bool {
		return c.Name == "image" && float64(measured(c.Box).area()) > share*float64(size.X)*float64(size.Y)
	}
	if !slices.ContainsFunc(found, func(c candidate) bool { return !isPage(c) }) {
		return found
	}
	return slices.DeleteFunc(found, isPage)
}

// withoutOverlaps drops the frames around lists of references, tiny boxes, and boxes that lie mostly within another.
func withoutOverlaps(found []candidate) (kept []candidate) {
	const leastSide, mostCovered, mostCoveredFormula, formula = 6, 0.7, 0.5, "inline_formula"
	found = slices.DeleteFunc(found, func(c candidate) bool { return c.Name == "reference" || c.Box.rounded().area() == 0 })
	dropped := make([]bool, len(found))
	for i, first := range found {
		a := first.Box.rounded()
		dropped[i] = dropped[i] || min(a.Right-a.Left, a.Bottom-a.Top) < leastSide
		for j := i + 1; j < len(found) && !dropped[i]; j++ {
			second, b := found[j], found[j].Box.rounded()
			common := Box{max(a.Left, b.Left), max(a.Top, b.Top), min(a.Right, b.Right), min(a.Bottom, b.Bottom)}
			switch covered := float64(common.area()) / float64(min(a.area(), b.area())); {
			case dropped[j]:
			case covered > mostCoveredFormula && (first.Name == formula || second.Name == formula):
				dropped[i], dropped[j] = first.Name == formula, second.Name == formula
			case covered <= mostCovered || mayOverlap(first.Name, second.Name):
			case a.area() >= b.area():
				dropped[j] = true
			default:
				dropped[i] = true
			}
		}
		if !dropped[i] {
			kept = append(kept, first)
		}
	}
	return kept
}

// mayOverlap is true of a picture and anything of another kind, a table included.
func mayOverlap(a, b string) bool {
	pictures := []string{"image", "seal", "chart"}
	return a != b && (slices.Contains(pictures, a) || slices.Contains(pictures, b))
}
