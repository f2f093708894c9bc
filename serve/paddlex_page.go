package serve

import (
	"bytes"
	"cmp"
	"image"
	"image/jpeg"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/base/jsonline"
	"github.com/tholepin/thole/internal/picture/overlay"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/record/drawing"
	"github.com/tholepin/thole/ocr"
)

// paddlePage is a page that has been read, with its item of ocrResults.
type paddlePage struct {
	size   pageSize
	result []byte
}

type paddleResult struct {
	Pruned prunedResult `json:"prunedResult"`
	Drawn  []byte       `json:"ocrImage,omitempty"`
	Input  []byte       `json:"inputImage,omitempty"`
}

type prunedResult struct {
	Settings struct {
		TurnsPages bool `json:"use_doc_preprocessor"`
		TurnsLines bool `json:"use_textline_orientation"`
	} `json:"model_settings"`
	Turn      *pageTurn      `json:"doc_preprocessor_res,omitempty"`
	Found     [][4][2]int    `json:"dt_polys"`
	Detection detectorParams `json:"text_det_params"`
	TextType  string         `json:"text_type"`
	// Angles has 1 for a box of Found that is upside down, and -1 if nothing looked for that.
	Angles    []int       `json:"textline_orientation_angles,omitempty"`
	MinScore  float64     `json:"text_rec_score_thresh"`
	HasWords  bool        `json:"return_word_box"`
	Texts     []string    `json:"rec_texts"`
	Scores    []float32   `json:"rec_scores"`
	Polygons  [][4][2]int `json:"rec_polys"`
	Boxes     [][4]int    `json:"rec_boxes"`
	WordBoxes [][][4]int  `json:"text_word_boxes,omitzero"`
	Words     [][]string  `json:"text_word,omitzero"`
}

type pageTurn struct {
	Settings map[string]bool `json:"model_settings"`
	Angle    int             `json:"angle"`
}

type detectorParams struct {
	Limit        *int     `json:"limit_side_len,omitempty"`
	LimitType    *string  `json:"limit_type,omitempty"`
	Threshold    *float64 `json:"thresh,omitempty"`
	MaxSide      int      `json:"max_side_limit"`
	BoxThreshold *float64 `json:"box_thresh,omitempty"`
	UnclipRatio  *float64 `json:"unclip_ratio,omitempty"`
}

func (x *exchange) readPaddlePage(r *paddleRequest, picture *raster.RGB) (page paddlePage, err error) {
	tuning := r.tuning
	tuning.Findings = new(access.Findings)
	reader, err := x.pages.tuned(&tuning)
	if err != nil {
		return page, err
	}
	layout, err := reader.ReadLayout(x.ctx, picture)
	if err != nil {
		return page, err
	}
	page.size = pageSize{layout.Width, layout.Height}
	err = x.compute(func() (err error) {
		result := paddleResult{Pruned: prune(layout, &tuning, r.tuning.TurnPages != nil && *r.tuning.TurnPages)}
		if r.visualize {
			if result.Input, err = x.encodeJPEG(overlay.New(picture).Image()); err != nil {
				return err
			}
			if result.Drawn, err = x.encodeJPEG(drawing.Lines(picture, layout.Lines)); err != nil {
				return err
			}
		}
		page.result, err = jsonline.Marshal(result)
		page.result = bytes.TrimSpace(page.result)
		return cmp.Or(err, x.charge(int64(cap(page.result))))
	})
	return page, err
}

// pollingBuffer polls at each write, which is all that an encoder lets its caller see.
type pollingBuffer struct {
	x    *exchange
	data []byte
}

func (b *pollingBuffer) Write(data []byte) (int, error) {
	b.data = append(b.data, data...)
	return len(data), b.x.poll()
}

func (x *exchange) encodeJPEG(picture image.Image) ([]byte, error) {
	const longestSide = 1<<16 - 1
	if size := picture.Bounds().Size(); max(size.X, size.Y) > longestSide {
		return nil, tooLarge("visualize gives JPEG, which cannot hold %dx%d pixels: set it to false", size.X, size.Y)
	}
	out := &pollingBuffer{x: x}
	err := jpeg.Encode(out, picture, nil)
	return out.data, err
}

// prune gives a page in PaddleX's form. With upright, its boxes are in the page as it is once set upright, which is
// where a client that asks for that stage expects them.
func prune(page ocr.Layout, t *access.Tuning, upright bool) prunedResult {
	const maxSideLimit = 4000
	count := len(page.Lines)
	p := prunedResult{
		Detection: detectorParams{t.Limit, t.LimitType, t.Threshold, maxSideLimit, t.BoxThreshold, t.UnclipRatio},
		TextType:  "general", MinScore: *t.MinScore, HasWords: *t.Words,
		Texts: make([]string, count), Scores: make([]float32, count), Polygons: make([][4][2]int, count), Boxes: make([][4]int, count),
	}
	p.Settings.TurnsPages, p.Settings.TurnsLines = upright, *t.TurnLines
	angle := 0
	if upright {
		angle = page.Angle
		p.Turn = &pageTurn{map[string]bool{"use_doc_orientation_classify": true, "use_doc_unwarping": false}, angle}
	}
	corners := func(box [4]image.Point) (placed [4][2]int) {
		for i, c := range box {
			placed[i] = [...][2]int{{c.X, c.Y}, {c.Y, page.Width - c.X}, {page.Width - c.X, page.Height - c.Y}, {page.Height - c.Y, c.X}}[angle/90]
		}
		return placed
	}
	if p.HasWords {
		p.Words, p.WordBoxes = make([][]string, count), make([][][4]int, count)
	}
	for i, line := range page.Lines {
		p.Texts[i], p.Scores[i], p.Polygons[i] = line.Text, line.Score, corners(line.Box)
		p.Boxes[i] = boundsOf(p.Polygons[i])
		if !p.HasWords {
			continue
		}
		p.Words[i], p.WordBoxes[i] = []string{}, [][4]int{}
		for _, word := range withSpaces(line) {
			p.Words[i], p.WordBoxes[i] = append(p.Words[i], word.Text), append(p.WordBoxes[i], boundsOf(corners(word.Box)))
		}
	}
	// Clients pair dt_polys with rec_texts, so the boxes that have no text come last.
	p.Found = slices.Clip(p.Polygons)
	for _, box := range t.Findings.Omitted {
		p.Found = append(p.Found, corners([4]image.Point{box[0], box[1], box[2], box[3]}))
	}
	for _, reversed := range t.Findings.Reversed {
		switch {
		case !p.Settings.TurnsLines:
			p.Angles = append(p.Angles, -1)
		case reversed:
			p.Angles = append(p.Angles, 1)
		default:
			p.Angles = append(p.Angles, 0)
		}
	}
	return p
}

// withSpaces returns a line's words and the gaps between them, which PaddleX counts as words too.
func withSpaces(line ocr.LayoutLine) (words []ocr.Word) {
	rest := line.Text
	for i, word := range line.Words {
		var gap string
		if gap, rest, _ = strings.Cut(rest, word.Text); i > 0 && gap != "" && strings.TrimSpace(gap) == "" {
			words = append(words, ocr.Word{Text: gap, Box: between(line.Words[i-1].Box, word.Box)})
		}
		words = append(words, word)
	}
	return words
}

// between returns the box that joins the facing sides of two boxes, whichever way their line runs.
func between(a, b [4]image.Point) (gap [4]image.Point) {
	least := -1
	for side := range 4 {
		joined := [4]image.Point{a[side], b[(side+3)%4], b[(side+2)%4], a[(side+1)%4]}
		first, second := joined[0].Sub(joined[1]), joined[3].Sub(joined[2])
		if length := first.X*first.X + first.Y*first.Y + second.X*second.X + second.Y*second.Y; least < 0 || length < least {
			gap, least = joined, length
		}
	}
	return gap
}

// boundsOf returns the left, top, right and bottom.
func boundsOf(corners [4][2]int) [4]int {
	bounds := [4]int{corners[0][0], corners[0][1], corners[0][0], corners[0][1]}
	for _, c := range corners {
		bounds = [4]int{min(bounds[0], c[0]), min(bounds[1], c[1]), max(bounds[2], c[0]), max(bounds[3], c[1])}
	}
	return bounds
}
