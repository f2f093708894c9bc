// Package catalog chooses and fetches PaddleOCR's published models, for package ocr and the command alike.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const owner = "hf:PaddlePaddle/"

// PP-OCRv5 mobile was the first default. Programs, caches and outputs that were made then still count on it.
const (
	V5Det = owner + "PP-OCRv5_mobile_det"
	V5Rec = owner + "PP-OCRv5_mobile_rec"
)

// Pair has the names or the folders of a detector and a recogniser. One that is not wanted is "".
type Pair struct{ Det, Rec string }

// Request is what a user has said of the models.
type Request struct {
	Size, Lang string
	NoDetect   bool
	// These say what the user has given, and needs no choice of.
	HasDet, HasRec, HasDict bool
	// InONNX says that the one model that is given is in ONNX. It matters only if the request is [Request.Lone].
	InONNX bool
}

// Choice is the published models that complete a request.
type Choice struct {
	Pair
	// Former is what the request meant when PP-OCRv5 was the default, if that differs.
	Former Pair
	// Caveat, unless it is "", is what the user should know of them.
	Caveat string
}

// Choose returns an error only for a request that is impossible.
func Choose(r Request) (Choice, error) {
	r.Size, r.Lang = strings.ToLower(r.Size), strings.ToLower(r.Lang)
	if err := r.check(); err != nil {
		return Choice{}, err
	}
	size := cmp.Or(r.Size, "small")
	v6 := r.wanted(Pair{owner + "PP-OCRv6_" + size + "_det_onnx", owner + "PP-OCRv6_" + size + "_rec_onnx"})
	v5 := r.wanted(Pair{V5Det, V5Rec})
	switch {
	case r.Lone() && r.InONNX:
		// The first release read no ONNX, so nothing counts on its partner.
		return Choice{Pair: v6}, nil
	case r.Size == "" && r.Lang == "" && (r.HasDet || r.HasRec || r.HasDict):
		// What is given was chosen to go with these. A dictionary would fit no other.
		return Choice{Pair: v5}, nil
	case r.Size == "" && r.Lang == "":
		return Choice{Pair: v6, Former: v5}, nil
	case r.Lang == "japan" && size == "tiny":
		return Choice{}, errors.New("the size tiny has no kana, so it cannot read Japanese: choose small or medium")
	case r.Lang == "" || listed(v6Languages, r.Lang):
		return Choice{Pair: v6, Caveat: caveats[r.Lang]}, nil
	}
	i := slices.IndexFunc(scripts, func(s script) bool { return listed(s.languages, r.Lang) })
	switch {
	case i < 0:
		return Choice{}, fmt.Errorf("the language %q is unknown: give one of PaddleOCR's codes, such as "+
			"en, fr, de, ch, japan, korean, ru, ar or hi (docs/ocr.md lists them)", r.Lang)
	case r.Size != "":
		return Choice{}, fmt.Errorf("the language %s is read by %s, which has no sizes: leave the size out", r.Lang, scripts[i].rec)
	}
	return Choice{Pair: r.wanted(Pair{owner + scripts[i].det, owner + scripts[i].rec}), Caveat: caveats[r.Lang]}, nil
}

// Lone reports whether one model of the pair is given, and nothing says what goes with it.
func (r Request) Lone() bool {
	return r.Size == "" && r.Lang == "" && !r.NoDetect && r.HasDet != r.HasRec
}

func (r Request) check() error {
	switch {
	case !slices.Contains([]string{"", "tiny", "small", "medium"}, r.Size):
		return fmt.Errorf("the size must be tiny, small or medium, not %q", r.Size)
	case r.Lang != "" && r.HasRec:
		return errors.New("a language chooses the recogniser: give one or the other")
	case r.Size != "" && r.HasRec && (r.HasDet || r.NoDetect):
		return errors.New("a size chooses the models, but all that are needed are given: leave it out")
	}
	return nil
}

func (r Request) wanted(p Pair) Pair {
	if r.HasDet || r.NoDetect {
		p.Det = ""
	}
	if r.HasRec {
		p.Rec = ""
	}
	return p
}
