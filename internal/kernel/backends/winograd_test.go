package backends_test

import "github.com/tholepin/thole/internal/kernel"

var (
	inputTransform = [6][6]float64{
		{4, 0, -5, 0, 1, 0},
		{0, -4, -4, 1, 1, 0},
		{0, 4, -4, -1, 1, 0},
		{0, -2, -1, 2, 1, 0},
		{0, 2, -1, -2, 1, 0},
		{0, 4, 0, -5, 0, 1},
	}
	outputTransform = [4][6]float64{
		{1, 1, 1, 1, 1, 0},
		{0, 1, -1, 2, -2, 0},
		{0, 1, 1, 4, 4, 0},
		{0, 1, -1, 8, -8, 1},
	}
)

// transformed returns left' * tile * right.
func transformed(left, right *[6]float64, tile func(i, j int) float32) (sum estimate) {
	for i, l := range left {
		for j, r := range right {
			if l*r != 0 {
				sum.add(l * r * float64(tile(i, j)))
			}
		}
	}
	return sum
}

// tileStrides lays out the transformed tiles point by point, or tile by tile.
func (tr *trial) tileStrides(tiles, channels int) (point, tile int) {
	inner := tr.stride(channels)
	if tr.oneIn(2) {
		return tr.stride(tiles * inner), inner
	}
	return inner, tr.stride(kernel.WinogradPoints * inner)
}

func (tr *trial) TestWinogradInput() {
	tr.grid(4, 70, func(tiles, channels int) {
		w := kernel.WinogradInput{
			InH: tr.between(0, 12), InW: tr.between(0, 20), Channels: channels, Tiles: tiles,
			Top: pick(tr, -1, 0, tr.between(-7, 13)), Left: pick(tr, -1, 0, tr.between(-11, 21)),
		}
		w.DstPoint, w.DstTile = tr.tileStrides(tiles, channels)
		offsets := cells(axis{tiles, w.DstTile}, axis{kernel.WinogradPoints, w.DstPoint}, axis{channels, 1})
		w.Dst, w.Src = tr.output(offsets), tr.input(dense(w.InH*w.InW*channels))
		want := make([]estimate, len(offsets))
		for n := range want {
			tile, point, channel := n/channels/kernel.WinogradPoints, n/channels%kernel.WinogradPoints, n%channels
			want[n] = transformed(&inputTransform[point/6], &inputTransform[point%6], func(i, j int) float32 {
				y, x := w.Top+i, w.Left+kernel.WinogradTile*tile+j
				if y < 0 || y >= w.InH || x < 0 || x >= w.InW {
					return 0
				}
				return w.Src[(y*w.InW+x)*channels+channel]
			})
		}
		call(tr, tr.WinogradInput, w)
		tr.expect(w.Dst, offsets, want)

		pieces := tr.output(offsets)
		tr.cut(tiles, func(lo, hi int) {
			part := w
			part.Dst, part.Left, part.Tiles = pieces[lo*w.DstTile:], w.Left+kernel.WinogradTile*lo, hi-lo
			call(tr, tr.WinogradInput, part)
		})
		tr.expectSame(w.Dst, pieces)
	})
}

func (tr *trial) TestWinogradOutput() {
	const size = kernel.WinogradTile
	tr.grid(9, 70, func(cols, channels int) {
		w := kernel.WinogradOutput{Rows: tr.between(1, size), Cols: cols, Channels: channels, DstPixel: tr.stride(channels)}
		tiles := (cols + size - 1) / size
		w.DstRow = tr.stride(cols * w.DstPixel)
		w.SrcPoint, w.SrcTile = tr.tileStrides(tiles, channels)
		offsets := cells(axis{w.Rows, w.DstRow}, axis{cols, w.DstPixel}, axis{channels, 1})
		w.Dst, w.Epilogue = tr.output(offsets), tr.epilogue(channels, offsets)
		w.Src = tr.input(cells(axis{tiles, w.SrcTile}, axis{kernel.WinogradPoints, w.SrcPoint}, axis{channels, 1}))
		scaled(w.Src, 1.0/16) // The transform's gain would otherwise overflow Exp.
		want := make([]estimate, len(offsets))
		for n, offset := range offsets {
			y, x, channel := n/channels/cols, n/channels%cols, n%channels
			want[n] = transformed(&outputTransform[y], &outputTransform[x%size], func(i, j int) float32 {
				return w.Src[(6*i+j)*w.SrcPoint+x/size*w.SrcTile+channel]
			}).finished(&w.Epilogue, channel, offset)
		}
		call(tr, tr.WinogradOutput, w)
		tr.expect(w.Dst, offsets, want)

		pieces := tr.output(offsets)
		tr.cut(tiles, func(lo, hi int) {
			part, offset := w, size*lo*w.DstPixel
			part.Dst, part.Src, part.Cols = pieces[offset:], w.Src[lo*w.SrcTile:], min(size*hi, cols)-size*lo
			part.Epilogue = w.Epilogue.From(0, offset)
			call(tr, tr.WinogradOutput, part)
		})
		tr.expectSame(w.Dst, pieces)
	})
}
