package tensor

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func checkJSON[T Element](t *testing.T, want string, lod LoD, data []T, shape ...int) {
	t.Helper()
	x, err := New(data, shape...)
	require.NoError(t, err)
	x, err = x.WithLoD(lod)
	require.NoError(t, err)
	for _, value := range []any{x, *x} {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		assert.Equal(t, want, string(text))
	}
	var back Tensor
	require.NoError(t, json.Unmarshal([]byte(want), &back))
	assert.Equal(t, x.String(), back.String())
	assert.Equal(t, string(x.Bytes()), string(back.Bytes()))
	assert.Equal(t, lod, back.LoD())
}

func TestJSONBothWays(t *testing.T) {
	checkJSON(t, `{"dtype":"float32","shape":[1,3],"data":[0.1,-0,3.4028235e+38]}`, nil, []float32{0.1, float32(math.Copysign(0, -1)), math.MaxFloat32}, 1, 3)
	checkJSON(t, `{"dtype":"float64","shape":[3],"data":["NaN","Infinity","-Infinity"]}`, nil, []float64{math.NaN(), math.Inf(1), math.Inf(-1)}, 3)
	checkJSON(t, `{"dtype":"int64","shape":[2],"data":[9007199254740993,-9223372036854775808],"lod":[[0,1,2]]}`, LoD{{0, 1, 2}}, []int64{1<<53 + 1, math.MinInt64}, 2)
	checkJSON(t, `{"dtype":"uint8","shape":[2],"data":[0,255]}`, nil, []uint8{0, 255}, 2)
	checkJSON(t, `{"dtype":"int16","shape":[],"data":[-300]}`, nil, []int16{-300})
	checkJSON(t, `{"dtype":"bool","shape":[2],"data":[true,false]}`, nil, []bool{true, false}, 2)
	checkJSON(t, `{"dtype":"complex64","shape":[1],"data":[[1,-2.5]]}`, nil, []complex64{1 - 2.5i}, 1)
	checkJSON(t, `{"dtype":"int32","shape":[0,4],"data":[]}`, nil, []int32{}, 0, 4)

	var holder struct{ X Tensor }
	text, err := json.Marshal(holder)
	require.NoError(t, err)
	assert.Equal(t, `{"X":null}`, string(text))
	assert.NoError(t, json.Unmarshal(text, &holder))
}

func TestBadJSONIsRefused(t *testing.T) {
	for text, want := range map[string]error{
		`{}`: ErrDType,
		`{"dtype":"float16","shape":[],"data":[1]}`:              ErrDType,
		`{"dtype":"uint8","shape":[],"data":[256]}`:              ErrDType,
		`{"dtype":"int64","shape":[],"data":[1.5]}`:              ErrDType,
		`{"dtype":"float32","shape":[],"data":[null]}`:           ErrDType,
		`{"dtype":"complex64","shape":[],"data":[[1]]}`:          ErrDType,
		`{"dtype":"float32","data":[1]}`:                         ErrShape,
		`{"dtype":"float32","shape":[99999,99999],"data":[1]}`:   ErrShape,
		`{"dtype":"float32","shape":[1],"data":[1],"lod":[[1]]}`: ErrLoD,
	} {
		assert.ErrorIs(t, json.Unmarshal([]byte(text), new(Tensor)), want, text)
	}
}
