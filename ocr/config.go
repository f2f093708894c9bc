package ocr

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/hub"
	"github.com/tholepin/thole/internal/pipeline/catalog"
	"github.com/tholepin/thole/internal/pipeline/modeldir"
	"github.com/tholepin/thole/vision"
)

// PP-OCRv5 mobile, which reads Chinese, English and Japanese. These complete a [Config] that gives a Det or
// a Rec in Paddle's form, or a dictionary, and no Size or Lang. A lone ONNX model is completed with PP-OCRv6
// small. So is a Config that gives nothing, which gets these only if that cannot be fetched.
const (
	DefaultDet = catalog.V5Det
	DefaultRec = catalog.V5Rec
)

var (
	// ErrConfig marks a [Config] with a value that cannot be used.
	ErrConfig = vision.ErrConfig
	// ErrModel marks a model that cannot do the job that it is given, or does not fit its dictionary.
	ErrModel = vision.ErrModel
)

// Source says where a model is found: in a folder, on the hub, in a file system, or already loaded.
type Source = vision.Source

// Config describes a [Reader]. A field that is zero takes its value from the model's inference.yml,
// and failing that has the default that is given here, or for PP-OCRv6 in ONNX the one in docs/ocr.md.
// For a threshold or a ratio of zero, give a negative number.
type Config struct {
	// Det finds lines and Rec reads them. The defaults are PP-OCRv6 small, but see [DefaultDet].
	Det, Rec Source
	// Size chooses PP-OCRv6 "tiny", "small" or "medium" for those of Det and Rec that are not given.
	Size string
	// Lang, in place of Rec, chooses the models by one of PaddleOCR's codes, such as "en" or "korean".
	// Only the languages that PP-OCRv6 reads have a Size.
	Lang string
	// Cls, if given, tells which lines may be upside down. They are turned if they then read better.
	Cls Source
	// NoDetect takes each picture to be one line that is already cut out. It needs no Det.
	NoDetect bool

	// Dict is a file with the recogniser's characters, one a line. The default is the list in its
	// inference.yml, or else that in its ONNX metadata, or else a dict.txt beside it.
	Dict string
	// Characters are the entries of such a file, in its place.
	Characters []string
	// NoSpace admits a recogniser that was trained without use_space_char, and so has a class less
	// than its dictionary implies. It is not needed for the list in an inference.yml or in metadata.
	NoSpace bool

	// MaxSide shrinks the detector's copy of a picture until its long side has at most this many
	// pixels. For a picture over four times as long as it is wide, it bounds the short side. With
	// a MinSide the default is 4000. If neither they nor the model's config give a size, the detector
	// looks at 960, and again where the print needs another scale. Lines are always cut from the
	// picture at its full size.
	MaxSide int
	// MinSide enlarges that copy until its short side has this many pixels, as far as MaxSide allows.
	MinSide int
	// FixedScale keeps the detector to one look at the default size, as a MaxSide or a MinSide does.
	FixedScale bool
	// Threshold is the probability above which a pixel is text. The default is 0.3.
	Threshold float64
	// BoxThreshold is the least mean probability within a box. The default is 0.6.
	BoxThreshold float64
	// UnclipRatio says how far boxes are grown around their text. The default is 1.5.
	UnclipRatio float64
	// Dilate widens the detected text by a pixel, which joins words that are close.
	Dilate bool

	// LineHeight is the height at which the recogniser takes lines. The default is the one that its
	// graph declares.
	LineHeight int
	// MinScore is the least score of a line that is reported. The default is 0.5.
	MinScore float64

	// Rotate is the clockwise turn of the text in every picture: "0", "90", "180" or "270". The default,
	// "auto", finds it for each picture, and turns single lines too.
	Rotate string
	// Order is "auto", the default, which reads prose by columns and tables by rows, or "rows", which is
	// PaddleOCR's order: top to bottom, and left to right where the lines' tops are within 10 pixels.
	Order string
	// Words has [Reader.ReadLayout] give a box for each word.
	Words bool

	// Hub says how models that are given by name are downloaded.
	Hub hub.Options
	// Notify is told if New makes do with older models, if those for Lang have a known gap, or if a
	// dictionary's file looks wrong. The default writes to the standard logger.
	Notify func(message string)
	// Threads caps the threads that one picture uses. The default is every idle core. A
	// [Source.Model] keeps the cap that it was loaded with, for each line.
	Threads int
	// Options are for loading the models.
	Options []thole.Option
	// MaxPixels is the limit for a page of an encoded file, as in [vision.Decode].
	MaxPixels int
}

const (
	defaultMinScore = 0.5
	// The greatest values that a Config may have. They bound the memory that a picture takes.
	greatestSide        = 8192
	greatestLineHeight  = 256
	greatestUnclipRatio = 100
)

func (c *Config) check() error {
	switch {
	case c.Threads < 0 || c.MaxPixels < 0:
		return badSetting("threads and the limit on pixels cannot be negative")
	case c.NoDetect && given(c.Det):
		return badSetting("a detector is given, but detection is turned off")
	case c.Dict != "" && len(c.Characters) > 0:
		return badSetting("give a dictionary's file or its characters, not both")
	case c.MaxSide > 0 && c.MinSide > c.MaxSide:
		return badSetting("the min side, %d, is above the max side, %d", c.MinSide, c.MaxSide)
	}
	return cmp.Or(
		checkChoice("rotation", c.Rotate, "auto", "0", "90", "180", "270"),
		checkChoice("order", c.Order, "auto", "rows"),
		checkSize("max side", c.MaxSide, stride, greatestSide),
		checkSize("min side", c.MinSide, 1, greatestSide),
		checkSize("line height", c.LineHeight, 1, greatestLineHeight),
		checkNumber("threshold", c.Threshold, 1),
		checkNumber("box threshold", c.BoxThreshold, 1),
		checkNumber("unclip ratio", c.UnclipRatio, greatestUnclipRatio),
		checkNumber("min score", c.MinScore, 1),
	)
}

func checkChoice(name, value string, choices ...string) error {
	if value != "" && !slices.Contains(choices, strings.ToLower(value)) {
		return badSetting("the %s must be one of %s, not %q", name, strings.Join(choices, ", "), value)
	}
	return nil
}

func checkSize(name string, pixels, least, greatest int) error {
	if pixels != 0 && (pixels < least || pixels > greatest) {
		return badSetting("the %s must be from %d to %d pixels, not %d", name, least, greatest, pixels)
	}
	return nil
}

func checkNumber(name string, value, greatest float64) error {
	if math.IsNaN(value) || value > greatest {
		return badSetting("the %s must be at most %v, not %v", name, greatest, value)
	}
	return nil
}

func badSetting(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrConfig, fmt.Sprintf(format, args...))
}

// setting returns the first value that is not zero, or zero if that one is negative.
func setting(values ...float64) float64 { return max(cmp.Or(values...), 0) }

func given(source Source) bool { return source.Path != "" || source.FS != nil || source.Model != nil }

func (c *Config) notify(message string) {
	if c.Notify == nil {
		log.Print("ocr: ", message)
		return
	}
	c.Notify(message)
}

// complete sets the models that are needed and not given to the folders of published ones.
func (c *Config) complete(ctx context.Context) error {
	request := catalog.Request{
		Size: c.Size, Lang: c.Lang, NoDetect: c.NoDetect,
		HasDet: given(c.Det), HasRec: given(c.Rec), HasDict: c.Dict != "" || len(c.Characters) > 0,
	}
	if lone := c.Det; request.Lone() {
		if request.HasRec {
			lone = c.Rec
		}
		request.InONNX = modeldir.IsONNX(ctx, modeldir.Source(lone), c.Hub)
	}
	choice, err := catalog.Choose(request)
	if err != nil {
		return badSetting("%v", err)
	}
	fetcher := catalog.Fetcher{Pull: hub.Pull, Options: c.Hub, Notify: c.notify}
	folders, err := fetcher.Fetch(ctx, choice)
	c.Det.Path, c.Rec.Path = cmp.Or(c.Det.Path, folders.Det), cmp.Or(c.Rec.Path, folders.Rec)
	return err
}
