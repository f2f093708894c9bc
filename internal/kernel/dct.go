package kernel

// BlockLen is the number of coefficients, or of samples, in one of JPEG's blocks of 8x8.
const BlockLen = 64

// InverseDCT turns a row of JPEG's blocks into 8 rows of samples, exactly as libjpeg's accurate
// integer method does. With M = DCTMatrix and F a block's coefficients times Quant:
//
//	W = (M*F + 2^10) >> 11
//	Dst = ((W*M' + 2^17) >> 18) + 128, clamped to a byte
//
// F and W wrap to 16 bits, which no real picture exceeds. Src and Quant are in the order of
// CoefficientIndex.
type InverseDCT struct {
	Dst            []byte
	Src, Quant     []int16
	Blocks, DstRow int
}

// DCTMatrix has the weight of each frequency in each of the first four samples, with 13 fractional
// bits. Sample 7-i has those of sample i, negated at the odd frequencies. They are the products that
// Loeffler's factorisation comes to, so some are a unit from the nearest to the cosine.
var DCTMatrix = [4][8]int32{
	{8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
	{8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
	{8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
	{8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363},
}

// CoefficientIndex returns the place in a block of the vertical frequency v and the horizontal u.
// Frequencies that are added lie in pairs, (0,4), (2,6), (1,3) and (5,7), so that no pass transposes.
func CoefficientIndex(v, u int) int {
	pair, second := [8]int{0, 2, 1, 2, 0, 3, 1, 3}, [8]int{0, 0, 0, 1, 1, 0, 1, 1}
	return 32*second[u] + 8*pair[v] + 2*pair[u] + second[v]
}

// InverseDCT runs the kernel.
func (t *Table) InverseDCT(d InverseDCT) {
	if d.Blocks == 0 {
		return
	}
	need("InverseDCT.Dst", len(d.Dst), 8, axis{d.Blocks, 8}, axis{8, d.DstRow})
	need("InverseDCT.Src", len(d.Src), BlockLen, axis{d.Blocks, BlockLen})
	need("InverseDCT.Quant", len(d.Quant), BlockLen)
	t.Funcs.InverseDCT(d)
}
