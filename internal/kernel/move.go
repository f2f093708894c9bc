package kernel

// Copy moves Rows runs of Cols elements. It keeps every bit, so it serves any type whose size is a
// multiple of four bytes. A SrcRow of 0 repeats one run.
type Copy struct {
	Dst, Src       []float32
	Rows, Cols     int
	DstRow, SrcRow int
}

// Copy runs the kernel.
func (t *Table) Copy(c Copy) {
	if c.Rows == 0 || c.Cols == 0 {
		return
	}
	need("Copy.Dst", len(c.Dst), c.Cols, axis{c.Rows, c.DstRow})
	need("Copy.Src", len(c.Src), c.Cols, axis{c.Rows, c.SrcRow})
	if c.Rows == 1 || c.DstRow == c.Cols && c.SrcRow == c.Cols {
		// Go cannot interrupt a copy.
		for first, all := 0, c.Src[:c.Rows*c.Cols]; first < len(all); first += briefElements {
			copy(c.Dst[first:], all[first:min(first+briefElements, len(all))])
		}
		return
	}
	t.Funcs.Copy(c)
}

// Transpose sets Dst[j*DstRow + i] to Src[i*SrcRow + j] for i below Rows and j below Cols.
// It keeps every bit, so it serves any type of four bytes.
type Transpose struct {
	Dst, Src       []float32
	Rows, Cols     int
	DstRow, SrcRow int
}

// Transpose runs the kernel.
func (t *Table) Transpose(p Transpose) {
	if p.Rows == 0 || p.Cols == 0 {
		return
	}
	need("Transpose.Dst", len(p.Dst), p.Rows, axis{p.Cols, p.DstRow})
	need("Transpose.Src", len(p.Src), p.Cols, axis{p.Rows, p.SrcRow})
	t.Funcs.Transpose(p)
}

// Resample builds each of len(Index)/Taps runs of Cols elements from Taps runs of Src:
//
//	Dst[i*Cols + j] = sum over t of Weights[i*Taps + t] * Src[Index[i*Taps + t]*Cols + j]
//
// Taps is 1, 2 or 4. With one tap there are no weights, and every bit is kept. A run is a pixel
// when resizing along a row, and a whole row when resizing down a column.
type Resample struct {
	Dst, Src   []float32
	Index      []int32 `c:"len"`
	Weights    []float32
	Taps, Cols int
}

// Resample runs the kernel.
func (t *Table) Resample(r Resample) {
	if len(r.Index) == 0 || r.Cols == 0 {
		return
	}
	require((r.Taps == 1 || r.Taps == 2 || r.Taps == 4) && len(r.Index)%r.Taps == 0, "Resample has 1, 2 or 4 taps")
	require(r.Taps == 1 || len(r.Weights) >= len(r.Index), "Resample needs a weight for each index")
	need("Resample.Src", len(r.Src), r.Cols, axis{greatest(r.Index) + 1, r.Cols})
	need("Resample.Dst", len(r.Dst), r.Cols, axis{len(r.Index) / r.Taps, r.Cols})
	t.Funcs.Resample(r)
}

// Conjugate flips the sign bit of the imaginary part of each complex number in Src, whose elements have
// Size bytes: 8 or 16. Dst may be Src.
type Conjugate struct {
	Dst  []byte
	Src  []byte `c:"len"`
	Size int
}

// Conjugate runs the kernel.
func (t *Table) Conjugate(c Conjugate) {
	if len(c.Src) == 0 {
		return
	}
	require((c.Size == 8 || c.Size == 16) && len(c.Src)%c.Size == 0, "Conjugate takes whole complex numbers")
	need("Conjugate.Dst", len(c.Dst), len(c.Src))
	t.Funcs.Conjugate(c)
}

// Fill sets Dst[i] to Pattern[i%16].
type Fill struct {
	Dst     []byte `c:"len"`
	Pattern [16]byte
}

// Fill runs the kernel.
func (t *Table) Fill(f Fill) {
	if len(f.Dst) > 0 {
		t.Funcs.Fill(f)
	}
}

// Interleave takes an element from each half of a row in turn. The rows are dense, and 2*Half long.
type Interleave struct {
	Dst, Src   []float32
	Rows, Half int
}

// Interleave runs the kernel.
func (t *Table) Interleave(m Interleave) {
	if m.Rows == 0 || m.Half == 0 {
		return
	}
	need("Interleave.Dst", len(m.Dst), m.Half, axis{2, m.Half}, axis{m.Rows, 2 * m.Half})
	need("Interleave.Src", len(m.Src), m.Half, axis{2, m.Half}, axis{m.Rows, 2 * m.Half})
	t.Funcs.Interleave(m)
}
