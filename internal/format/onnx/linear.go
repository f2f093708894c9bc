package onnx

import (
	"slices"
	"strings"
)

func init() {
	const sides = "Up to three spatial axes."
	define("Conv", 2, 3, func(b *builder) value { return b.convolve(b.in[0], b.in[1], b.input(2)) }, sides)
	define("ConvTranspose", 2, 3, lowerConvTranspose, sides+" With output_shape, the input's size must be declared.")
	define("MatMul", 2, 2, func(b *builder) value { return b.matMul(b.in[0], b.in[1], false, false) }, "")
	define("Gemm", 2, 3, lowerGemm, "")
	define("Einsum", 1, many, lowerEinsum, "One or two operands.")
}

func (b *builder) convolve(x, filter, bias value) value {
	w := b.window(filter)
	w.settle()
	x, filter = w.lift(b, x), w.lift(b, filter)
	attributes := w.attrs()
	attributes["groups"] = b.int("group", 1)
	in := slots{"Input": {x}, "Filter": {filter}}
	y := b.emit(w.named("conv", ""), in, attributes, "Output", x.DType, w.shape(x, size(filter, 0)))
	return w.lower(b, b.addBias(y, bias))
}

// addBias adds a value to each channel, unless the bias is nil.
func (b *builder) addBias(y, bias value) value {
	if bias == nil {
		return y
	}
	return b.alongAxis("elementwise_add", y, bias, 1)
}

func lowerConvTranspose(b *builder) value {
	w := b.window(b.in[1])
	x, filter, groups := w.lift(b, b.in[0]), w.lift(b, b.in[1]), b.int("group", 1)
	extra := w.lifted(b.perSide("output_padding", w.sides, 0), 0)
	target := b.ints("output_shape")
	if len(target) > 0 {
		b.check(len(target) == w.sides || len(target) == w.sides+2, "output_shape does not fit the number of axes")
		target = w.lifted(target[len(target)-w.sides:], 1)
	}
	shape := []int{size(x, 0), product([]int{size(filter, 1), int(groups)})}
	for i, stride := range w.strides {
		in := int64(size(x, int64(2+i)))
		b.need(w.kernel[i] > 0 || len(target) == 0 && !w.isSame(), "a filter's size")
		if len(target) > 0 {
			// The operator checks output_size, so an input of another size than this is an error.
			b.need(in > 0, "with output_shape, an input's size")
			w.split(i, max((in-1)*stride+extra[i]+w.span(i)-target[i], 0))
		} else if w.isSame() {
			w.split(i, max(extra[i]+w.span(i)-stride, 0))
		}
		if shape = append(shape, -1); in > 0 && w.kernel[i] > 0 {
			shape[2+i] = int((in-1)*stride + extra[i] + w.span(i) - w.before[i] - w.after[i])
		}
	}
	w.autoPad = "NOTSET"
	attributes := w.attrs()
	attributes["groups"], attributes["output_padding"] = groups, extra
	if len(target) > 0 {
		attributes["output_size"] = target
		copy(shape[2:], fixed(target...).sizes())
	}
	y := b.emit(w.named("conv", "_transpose"), slots{"Input": {x}, "Filter": {filter}}, attributes, "Output", x.DType, shape)
	return w.lower(b, b.addBias(y, b.input(2)))
}

func (b *builder) matMul(x, y value, transposeX, transposeY bool) value {
	var shape []int
	if rank(x) > 0 && rank(y) > 0 {
		shape = broadcast(x.Shape[:max(rank(x)-2, 0)], y.Shape[:max(rank(y)-2, 0)])
		rows, columns := int64(-2), int64(-1)
		if transposeX {
			rows = -1
		}
		if transposeY {
			columns = -2
		}
		if rank(x) > 1 {
			shape = append(shape, size(x, rows))
		}
		if rank(y) > 1 {
			shape = append(shape, size(y, columns))
		}
	}
	attributes := attrs{"trans_x": transposeX, "trans_y": transposeY}
	return b.emit("matmul_v2", slots{"X": {x}, "Y": {y}}, attributes, "Out", x.DType, shape)
}

func lowerGemm(b *builder) value {
	y := b.matMul(b.in[0], b.in[1], b.flag("transA", false), b.flag("transB", false))
	if y.Shape == nil {
		y.Shape = unknown(2)
	}
	scaled := func(x value, factor float64) value {
		if factor == 1 {
			return x
		}
		x = b.asFloat(x)
		return b.cast(b.mul(x, b.like(x, factor)), y.DType)
	}
	y = scaled(y, b.float("alpha", 1))
	if bias, beta := b.input(2), b.float("beta", 1); bias != nil && beta != 0 {
		return b.add(y, scaled(bias, beta))
	}
	return y
}

func lowerEinsum(b *builder) value {
	if len(b.all()) > 2 {
		b.refuse("%d operands", len(b.in))
	}
	inputs, output, explicit := strings.Cut(strings.ReplaceAll(b.text("equation", ""), " ", ""), "->")
	terms := strings.Split(inputs, ",")
	b.check(len(terms) == len(b.in) && len(inputs) < 64, "the equation does not fit the operands")
	if !explicit {
		output = impliedTerm(inputs)
	}
	letters := len(strings.Replace(output, "...", "", 1))
	count := letters
	for i, term := range terms {
		if strings.Contains(output, "...") && strings.Contains(term, "...") && count >= 0 {
			if count = max(count, letters+rank(b.in[i])-len(term)+len("...")); b.in[i].Shape == nil {
				count = -1
			}
		}
	}
	operands := slices.Clone(b.in)
	for i, operand := range operands {
		operands[i] = b.asFloat(operand)
	}
	attributes := attrs{"equation": inputs + "->" + output}
	y := b.emit("einsum", slots{"Operands": operands}, attributes, "Out", operands[0].DType, unknown(count))
	return b.cast(y, b.in[0].DType)
}

// impliedTerm has any ellipsis, and then the letters that occur once, in order of their codes.
func impliedTerm(inputs string) string {
	var term []byte
	if strings.Contains(inputs, "...") {
		term = []byte("...")
	}
	for letter := byte('A'); letter <= 'z'; letter++ {
		if strings.Count(inputs, string(letter)) == 1 {
			term = append(term, letter)
		}
	}
	return string(term)
}
