package kernel

// The kernels in this file work on rows of pictures, whose pixels are three bytes each. Their
// results are the same bit for bit on every backend. Integer sums wrap at 32 bits.

// Upsample doubles the width of a row of chroma with a triangle filter. With s[i] = 3*NearRow[i] + FarRow[i],
// repeated beyond both ends:
//
//	Dst[2*i]     = (3*s[i] + s[i-1] + Bias[0]) >> 4
//	Dst[2*i + 1] = (3*s[i] + s[i+1] + Bias[1]) >> 4
type Upsample struct {
	Dst, NearRow, FarRow []byte
	Cols                 int
	Bias                 [2]uint8 // below 16
}

// Upsample runs the kernel.
func (t *Table) Upsample(u Upsample) {
	if u.Cols == 0 {
		return
	}
	require(u.Bias[0]|u.Bias[1] < 16, "Upsample's bias is below 16")
	need("Upsample.Dst", len(u.Dst), 2, axis{u.Cols, 2})
	need("Upsample.NearRow", len(u.NearRow), u.Cols)
	need("Upsample.FarRow", len(u.FarRow), u.Cols)
	t.Funcs.Upsample(u)
}

// YCbCr converts Cols samples of JPEG's colour space to RGB pixels, as libjpeg does. Each of red,
// green and blue is Y plus a multiple of Cb - 128 and Cr - 128, whose factors have 16 fractional
// bits, rounded half up and clamped to a byte.
type YCbCr struct {
	Dst, Y, Cb, Cr []byte
	Cols           int
}

// YCbCr runs the kernel.
func (t *Table) YCbCr(y YCbCr) {
	if y.Cols == 0 {
		return
	}
	need("YCbCr.Dst", len(y.Dst), 3, axis{y.Cols, 3})
	need("YCbCr's planes", min(len(y.Y), len(y.Cb), len(y.Cr)), y.Cols)
	t.Funcs.YCbCr(y)
}

// FilterRow builds each of Cols pixels from Taps adjacent pixels of Src, which has SrcCols:
//
//	Dst[3*i + c] = (Bias + sum over t of Weights[i*Taps + t] * Src[3*(First[i] + t) + c]) >> Shift
//
// Each First[i] is clamped so that the taps lie in Src. With Clamp, results are limited to 0..255.
type FilterRow struct {
	Dst                 []int32
	Src                 []byte
	First, Weights      []int32
	Cols, SrcCols, Taps int
	Bias                uint32
	Shift               uint8
	Clamp               bool
}

// FilterRow runs the kernel.
func (t *Table) FilterRow(f FilterRow) {
	if f.Cols == 0 {
		return
	}
	require(f.Taps > 0 && f.Taps <= f.SrcCols && f.Shift < 32, "FilterRow's taps lie in Src, and its shift is below 32")
	need("FilterRow.Dst", len(f.Dst), 3, axis{f.Cols, 3})
	need("FilterRow.Src", len(f.Src), 3, axis{f.SrcCols, 3})
	need("FilterRow.First", len(f.First), f.Cols)
	need("FilterRow.Weights", len(f.Weights), f.Taps, axis{f.Cols, f.Taps})
	t.Funcs.FilterRow(f)
}

// BlendRows sums rows of Src that start at the offsets in Taps, and clamps the results to bytes:
//
//	Dst[j] = (Bias + sum over t of (Weights[t] * Src[Taps[t] + j]) >> TermShift) >> Shift
type BlendRows struct {
	Dst              []byte
	Src, Weights     []int32
	Taps             []int32 `c:"len"`
	Cols             int
	Bias             uint32
	TermShift, Shift uint8
}

// BlendRows runs the kernel.
func (t *Table) BlendRows(b BlendRows) {
	if b.Cols == 0 {
		return
	}
	require(len(b.Taps) > 0 && b.TermShift|b.Shift < 32, "BlendRows has taps, and its shifts are below 32")
	need("BlendRows.Dst", len(b.Dst), b.Cols)
	need("BlendRows.Src", len(b.Src), b.Cols, axis{2, greatest(b.Taps)})
	need("BlendRows.Weights", len(b.Weights), len(b.Taps))
	t.Funcs.BlendRows(b)
}

const (
	// RemapBits is the number of fractional bits in a position that Remap is given.
	RemapBits = 5
	// RemapWeightBits is the number of fractional bits in its weights.
	RemapWeightBits = 15
	// RemapWeights is the length of its table.
	RemapWeights = 16 << (2 * RemapBits)
)

// Remap builds each of Cols pixels from the 4x4 pixels around a position in Src, whose edges are
// repeated without end. Points holds each position's x and y. The patch starts one pixel above and
// to the left of their whole parts. Their fractions select its 16 weights, row by row, at
// Weights[16*(32*fy + fx)]. The sum is rounded half up and clamped to a byte.
type Remap struct {
	Dst, Src                       []byte
	Points                         []int32
	Weights                        []int16
	Cols, SrcRows, SrcCols, SrcRow int
}

// Remap runs the kernel.
func (t *Table) Remap(r Remap) {
	if r.Cols == 0 {
		return
	}
	need("Remap.Dst", len(r.Dst), 3, axis{r.Cols, 3})
	need("Remap.Src", len(r.Src), 3, axis{r.SrcCols, 3}, axis{r.SrcRows, r.SrcRow})
	need("Remap.Points", len(r.Points), 2, axis{r.Cols, 2})
	need("Remap.Weights", len(r.Weights), RemapWeights)
	t.Funcs.Remap(r)
}

// SplitPixels turns Rows rows of Cols pixels into three planes, Plane elements apart. Plane p takes
// byte p of each pixel, or byte 2 - p with Reverse, multiplies it by Scale[p], rounds, and adds Shift[p].
type SplitPixels struct {
	Dst                               []float32
	Src                               []byte
	Rows, Cols, DstRow, SrcRow, Plane int
	Scale, Shift                      [3]float32
	Reverse                           bool
}

// SplitPixels runs the kernel.
func (t *Table) SplitPixels(s SplitPixels) {
	if s.Rows == 0 || s.Cols == 0 {
		return
	}
	need("SplitPixels.Dst", len(s.Dst), s.Cols, axis{s.Rows, s.DstRow}, axis{3, s.Plane})
	need("SplitPixels.Src", len(s.Src), 3, axis{s.Cols, 3}, axis{s.Rows, s.SrcRow})
	t.Funcs.SplitPixels(s)
}
