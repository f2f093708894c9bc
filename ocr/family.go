package ocr

import (
	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/pipeline/recipe"
)

// PP-OCRv6 needs other defaults than earlier models, and is told from them by its graph: its files come
// under many names, and often with no config. Only its ONNX form gets them. Thole has always run Paddle's
// forms with the earlier defaults, and an output that was begun so must be continued so.

// These hold where neither the user nor the model's config says. Those of PP-OCRv6 are from its published configs.
var (
	earlierDetector = recipe.DB{Thresh: 0.3, BoxThresh: 0.6, UnclipRatio: 1.5}
	v6Detector      = recipe.DB{Thresh: 0.2, BoxThresh: 0.45, UnclipRatio: 1.4}
	v6TinyDetector  = recipe.DB{Thresh: 0.2, BoxThresh: 0.4, UnclipRatio: 1.4}
)

// defaultsOfDetector knows PP-OCRv6 by its GELU, which no detector from v2 to v5 has, and tiny by its size.
func defaultsOfDetector(n *network) recipe.DB {
	const aboveTiny = 3 << 20 // Tiny's weights take 1.7 MB, and small's 9.8.
	switch origin := access.OriginOf(n.Model); {
	case origin.Format != "onnx" || origin.Operators["Erf"]+origin.Operators["Gelu"] == 0:
		return earlierDetector
	case origin.WeightBytes < aboveTiny:
		return v6TinyDetector
	}
	return v6Detector
}

// padding is the rule for the canvas of a line that is narrower than the one that the model was trained on.
type padding struct {
	least, trained int
	// A line whose reading has a step below this probability is read again on the trained canvas.
	doubt float32
}

// canvasStep makes short lines share a few widths, since the engine plans for each. Longer lines get no
// padding, which would make the model drop spaces.
const canvasStep = 16

func (p padding) canvas(width int) int {
	return max(width, min(memory.RoundUp(max(width, p.least), canvasStep), p.trained))
}

// paddingOf knows PP-OCRv6 by its number of classes, and gives it the least padding that costs no accuracy.
// docs/ocr.md has the errors.
func paddingOf(n *network, classes, trained int) padding {
	const tinyClasses, largerClasses = 6906, 18710
	switch {
	case access.OriginOf(n.Model).Format != "onnx" || n.declared.X > 0 || trained != usualCanvas:
	case classes == tinyClasses:
		return padding{least: 96, trained: trained, doubt: 0.7}
	case classes == largerClasses:
		return padding{least: 64, trained: trained}
	}
	return padding{least: trained, trained: trained}
}
