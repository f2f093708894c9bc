package purego

import "github.com/tholepin/thole/internal/kernel"

var coefficientIndex = func() (index [8][8]uint8) {
	for i := range kernel.BlockLen {
		index[i%8][i/8] = uint8(kernel.CoefficientIndex(i/8, i%8))
	}
	return index
}()

func InverseDCT(d kernel.InverseDCT) {
	quant := (*[kernel.BlockLen]int16)(d.Quant)
	for b := range d.Blocks {
		block := (*[kernel.BlockLen]int16)(d.Src[b*kernel.BlockLen:])
		var rows [8][8]int16
		var column [8]int16
		var samples [8]int32
		for u := range coefficientIndex {
			for v, i := range &coefficientIndex[u] {
				column[v] = block[i%kernel.BlockLen] * quant[i%kernel.BlockLen]
			}
			if column == [8]int16{} {
				continue
			}
			transformLine(&samples, &column, 1<<10)
			for y, sample := range &samples {
				rows[y][u] = int16(sample >> 11)
			}
		}
		for y := range rows {
			transformLine(&samples, &rows[y], 128<<18+1<<17)
			dst := (*[8]byte)(d.Dst[y*d.DstRow+8*b:])
			for x, sample := range &samples {
				dst[x] = toByte(sample >> 18)
			}
		}
	}
}

func transformLine(samples *[8]int32, line *[8]int16, bias int32) {
	for i := range kernel.DCTMatrix {
		m := &kernel.DCTMatrix[i]
		even := bias + m[0]*int32(line[0]) + m[2]*int32(line[2]) + m[4]*int32(line[4]) + m[6]*int32(line[6])
		odd := m[1]*int32(line[1]) + m[3]*int32(line[3]) + m[5]*int32(line[5]) + m[7]*int32(line[7])
		samples[i], samples[7-i] = even+odd, even-odd
	}
}
