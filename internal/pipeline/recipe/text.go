package recipe

// LimitType says which side a [DetResize] bounds.
type LimitType string

// The values are those of limit_type.
const (
	// LimitMax shrinks a picture whose long side is above the limit.
	LimitMax LimitType = "max"
	// LimitMin enlarges a picture whose short side is below the limit.
	LimitMin LimitType = "min"
	// LimitExact brings the long side to the limit.
	LimitExact LimitType = "resize_long"
)

// DetResize is how a text detector's input is sized: by Shape if that is set, and otherwise by Limit.
type DetResize struct {
	// Shape is image_shape. With KeepRatio only its height counts, and the width follows the
	// picture's aspect, rounded up to a multiple of 32.
	Shape     Size
	KeepRatio bool
	// Limit is limit_side_len, with LimitMin by default, or resize_long, which PaddleX takes with LimitMax.
	// It is 0 where the config has at most a Type.
	Limit int
	Type  LimitType
	// MaxSide is max_side_limit, a last bound on the long side, or 0.
	MaxSide int
}

func readDetResize(step node) DetResize {
	resize := DetResize{MaxSide: step.get("max_side_limit").side(0)}
	if shape := step.get("image_shape"); shape.present() {
		resize.Shape, resize.KeepRatio = shape.heightWidth(1), step.get("keep_ratio").flag(false)
		return resize
	}
	if limit := step.get("limit_side_len"); limit.present() {
		resize.Limit, resize.Type = limit.side(0), LimitMin
	} else if long := step.get("resize_long"); long.present() {
		resize.Limit, resize.Type = long.side(0), LimitMax
	}
	resize.Type = choice(step.get("limit_type"), resize.Type,
		map[string]LimitType{"max": LimitMax, "min": LimitMin, "resize_long": LimitExact})
	return resize
}

// DB has the settings of DBPostProcess. One that the config leaves out is zero.
type DB struct {
	Thresh, BoxThresh, UnclipRatio float64
	MaxCandidates                  int
	// Dilate is use_dilation.
	Dilate bool
	// SlowScore is score_mode "slow": the mean within the contour, and not within its rectangle.
	SlowScore bool
}

func readDB(post node) DB {
	choice(post.get("box_type"), true, map[string]bool{"quad": true})
	return DB{
		Thresh:        post.get("thresh").fraction(0),
		BoxThresh:     post.get("box_thresh").fraction(0),
		UnclipRatio:   post.get("unclip_ratio").within(0, 0, 100),
		MaxCandidates: post.get("max_candidates").integer(0),
		Dilate:        post.get("use_dilation").flag(false),
		SlowScore:     choice(post.get("score_mode"), false, map[string]bool{"fast": false, "slow": true}),
	}
}

func (r *Recipe) readLineSize(step node) {
	step.get("padding").insist(true)
	shape := step.need("image_shape")
	sides := shape.items()
	if len(sides) != 3 {
		shape.failf("must be channels, height and width")
		return
	}
	if choice(sides[0], false, map[string]bool{"1": true, "3": false}) {
		r.Order = Grey
	}
	r.LineSize = Size{Width: sides[2].side(1), Height: sides[1].side(1)}
}
