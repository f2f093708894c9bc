package numeral

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"
)

// shortDigits is how many digits a float64 holds exactly. So does it each power of ten up to there.
const shortDigits = 15

var powers = [shortDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// short reads the usual number, of a few digits and no exponent, several times as fast as strconv.
// Both terms of its quotient are exact, so that is correctly rounded.
func short(text []byte) (value float64, ok bool) {
	sign := 1.0
	if len(text) > 0 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	var digits int64
	count, decimals := len(text), 0
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			digits = 10*digits + int64(c-'0')
		case c == '.' && count == len(text):
			count, decimals = count-1, len(text)-1-i
		default:
			return 0, false
		}
	}
	if count == 0 || count > shortDigits {
		return 0, false
	}
	return sign * float64(digits) / powers[decimals], true
}

func long(text []byte, bits int) (float64, error) {
	if bytes.IndexByte(text, '_') >= 0 || bytes.IndexByte(text, 'x') >= 0 || bytes.IndexByte(text, 'X') >= 0 {
		return 0, ErrSyntax // Only Go writes numbers so.
	}
	value, err := strconv.ParseFloat(string(text), bits)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, ErrSyntax
	}
	return value, err
}

func (t Type) parseFloat(text []byte) (uint64, error) {
	// A float64 that lies half way between two float32 values may have been rounded to there from either side.
	const droppedBits, halfWay = 1<<29 - 1, 1 << 28
	value, ok := short(text)
	if !ok || t.Size == 4 && math.Float64bits(value)&droppedBits == halfWay {
		var err error
		if value, err = long(text, 8*t.Size); errors.Is(err, strconv.ErrRange) {
			return 0, t.rangeError()
		} else if err != nil {
			return 0, err
		}
	}
	if t.Size == 4 {
		return uint64(math.Float32bits(float32(value))), nil
	}
	return math.Float64bits(value), nil
}

func (t Type) parseInteger(text []byte) (uint64, error) {
	value, ok := short(text)
	n := int64(value)
	if !ok || float64(n) != value {
		var err error
		if n, err = t.exactInteger(text); err != nil {
			return 0, err
		}
	}
	spare := 64 - 8*t.Size
	if t.kind == 'i' && n<<spare>>spare != n || t.kind == 'u' && (n < 0 || n>>(8*t.Size) != 0) || t.kind == 'b' && n != 0 && n != 1 {
		return 0, t.rangeError()
	}
	return uint64(n), nil
}

// exactInteger works on the digits, since a float64 would round those beyond 2^53.
func (t Type) exactInteger(text []byte) (int64, error) {
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return n, nil
	}
	switch value, err := long(text, 64); {
	case errors.Is(err, ErrSyntax):
		return 0, err
	case math.IsNaN(value):
		return 0, errFraction
	case math.Abs(value) > 1<<63:
		return 0, t.rangeError()
	}
	mantissa, exponent, _ := strings.Cut(strings.ToLower(string(text)), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimRight(whole+fraction, "0")
	if strings.Trim(digits, "+-") == "" {
		return 0, nil
	}
	shift, _ := strconv.ParseInt(exponent, 10, 32) // It is 0 if there is none, and else the nearest that fits.
	zeros := shift + int64(len(whole)-len(digits))
	if zeros < 0 {
		return 0, errFraction
	}
	const mostZeros = 19
	n, err := strconv.ParseInt(digits+strings.Repeat("0", int(min(zeros, mostZeros))), 10, 64)
	if err != nil {
		return 0, t.rangeError()
	}
	return n, nil
}
