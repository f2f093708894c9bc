package numeral

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFloatsAgreeWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		low := float32(random.NormFloat64() * math.Pow10(random.IntN(12)-4))
		tie := (float64(low) + float64(math.Nextafter32(low, 0))) / 2
		text := strconv.FormatFloat(tie, 'f', random.IntN(17), 64)
		narrow, _ := strconv.ParseFloat(text, 32)
		got, err := TypeOf("float32", 4).Parse(nil, []byte(text))
		require.NoError(t, err)
		require.Equal(t, math.Float32bits(float32(narrow)), binary.NativeEndian.Uint32(got), text)
		wide, _ := strconv.ParseFloat(text, 64)
		got, err = TypeOf("float64", 8).Parse(nil, []byte(text))
		require.NoError(t, err)
		require.Equal(t, math.Float64bits(wide), binary.NativeEndian.Uint64(got), text)
	}
}

func TestNothingIsLost(t *testing.T) {
	const fraction, syntax = "is not a whole number", "is not a number"
	for kind, cases := range map[Type]map[string]string{
		TypeOf("int64", 8): {
			"3.0": "3", "+007": "7", "-1.5e3": "-1500", "1200E-2": "12", "0e999999999999": "0", "TRUE": "1",
			"9007199254740993.0": "9007199254740993", "-9223372036854775808": "-9223372036854775808",
			"9223372036854775808": "is beyond the range of int64", "inf": "is beyond the range of int64",
			"3.5": fraction, "3.0000000000000000001": fraction, "1e-999999999999": fraction, "NaN": fraction,
			"": syntax, "-": syntax, ".": syntax, "0x10": syntax, "1_000": syntax, "1.2.3": syntax,
		},
		TypeOf("int8", 1):    {"-128": "-128", "128": "is beyond the range of int8"},
		TypeOf("uint16", 2):  {"65535": "65535", "-1": "is beyond the range of uint16"},
		TypeOf("bool", 1):    {"1.0": "true", "False": "false", "2": "is beyond the range of bool"},
		TypeOf("float32", 4): {".5": "0.5", "-inf": `"-Infinity"`, "nan": `"NaN"`, "1e39": "is beyond the range of float32", "0x1p2": syntax},
	} {
		for text, want := range cases {
			if element, err := kind.Parse(nil, []byte(text)); err != nil {
				assert.EqualError(t, err, want, text)
			} else {
				assert.Equal(t, want, string(kind.Append(nil, element)), text)
			}
		}
	}
}
