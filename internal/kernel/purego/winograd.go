package purego

import "github.com/tholepin/thole/internal/kernel"

// side is the width of the patch of input that a Winograd tile reads.
const side = kernel.WinogradTile + 2

func WinogradInput(w kernel.WinogradInput) {
	rows := clip(0, 1, -w.Top, side, 1, w.InH)
	for tile := range w.Tiles {
		cols := clip(tile, kernel.WinogradTile, -w.Left, side, 1, w.InW)
		var d, half [side][side]float32 // What lies outside the input stays 0 in d.
		for channel := range w.Channels {
			for i := range rows.count {
				at := ((rows.position+i)*w.InW+cols.position)*w.Channels + channel
				row := d[rows.tap+i][cols.tap:][:cols.count]
				for j := range row {
					row[j] = w.Src[at+j*w.Channels]
				}
			}
			for i := range d {
				half[0][i], half[1][i], half[2][i], half[3][i], half[4][i], half[5][i] = spread(&d[i])
			}
			for j := range half {
				dst, step := w.Dst[j*w.DstPoint+tile*w.DstTile+channel:], side*w.DstPoint
				dst[0], dst[step], dst[2*step], dst[3*step], dst[4*step], dst[5*step] = spread(&half[j])
			}
		}
	}
}

// spread multiplies by B'.
func spread(d *[side]float32) (_, _, _, _, _, _ float32) {
	even1, odd1 := d[4]-4*d[2], d[3]-4*d[1]
	even2, odd2 := d[4]-d[2], 2*(d[3]-d[1])
	return 4*d[0] - 5*d[2] + d[4], even1 + odd1, even1 - odd1, even2 + odd2, even2 - odd2, 4*d[1] - 5*d[3] + d[5]
}

func WinogradOutput(w kernel.WinogradOutput) {
	const size = kernel.WinogradTile
	var half [size][side]float32
	var row [size]float32
	for left := 0; left < w.Cols; left += size {
		cols := min(size, w.Cols-left)
		for channel := range w.Channels {
			for j := range side {
				m, step := w.Src[j*w.SrcPoint+left/size*w.SrcTile+channel:], side*w.SrcPoint
				half[0][j], half[1][j], half[2][j], half[3][j] = gather(m[0], m[step], m[2*step], m[3*step], m[4*step], m[5*step])
			}
			for y := range w.Rows {
				m := &half[y]
				row[0], row[1], row[2], row[3] = gather(m[0], m[1], m[2], m[3], m[4], m[5])
				at := y*w.DstRow + left*w.DstPixel + channel
				for x, sum := range row[:cols] {
					w.Dst[at+x*w.DstPixel] = sum
				}
			}
		}
		for y := range w.Rows {
			for x := left; x < left+cols; x++ {
				finishInPlace(w.Dst, y*w.DstRow+x*w.DstPixel, w.Channels, &w.Epilogue)
			}
		}
	}
}

// gather multiplies by A'.
func gather(m0, m1, m2, m3, m4, m5 float32) (_, _, _, _ float32) {
	even1, odd1, even2, odd2 := m1+m2, m1-m2, m3+m4, m3-m4
	return m0 + even1 + even2, odd1 + 2*odd2, even1 + 4*even2, odd1 + 8*odd2 + m5
}
