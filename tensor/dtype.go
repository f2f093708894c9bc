package tensor

import "fmt"

// DType is the type of a tensor's elements. The zero value is no type.
type DType uint8

// The element types.
const (
	Bool DType = iota + 1
	Int8
	Uint8
	Int16
	Uint16
	Int32
	Int64
	Float32
	Float64
	Complex64
	Complex128
)

// Element lists the Go types that a tensor can hold.
type Element interface {
	bool | int8 | uint8 | int16 | uint16 | int32 | int64 | float32 | float64 | complex64 | complex128
}

var dtypes = [...]struct {
	name string
	size int
}{
	Bool:       {"bool", 1},
	Int8:       {"int8", 1},
	Uint8:      {"uint8", 1},
	Int16:      {"int16", 2},
	Uint16:     {"uint16", 2},
	Int32:      {"int32", 4},
	Int64:      {"int64", 8},
	Float32:    {"float32", 4},
	Float64:    {"float64", 8},
	Complex64:  {"complex64", 8},
	Complex128: {"complex128", 16},
}

// Size returns the bytes in one element, or 0 if d is not an element type.
func (d DType) Size() int {
	if int(d) >= len(dtypes) {
		return 0
	}
	return dtypes[d].size
}

// String returns the name that NumPy and Paddle use, such as "float32".
func (d DType) String() string {
	if d.Size() == 0 {
		return fmt.Sprintf("DType(%d)", uint8(d))
	}
	return dtypes[d].name
}

// ParseDType is the inverse of [DType.String].
func ParseDType(name string) (DType, error) {
	for d := Bool; int(d) < len(dtypes); d++ {
		if dtypes[d].name == name {
			return d, nil
		}
	}
	return 0, fmt.Errorf("%w: no element type is named %q", ErrDType, name)
}

// MarshalText gives the name, so that JSON has "float32" and not a number. The zero value is "".
func (d DType) MarshalText() ([]byte, error) {
	if int(d) >= len(dtypes) {
		return nil, fmt.Errorf("%w: %v is not an element type", ErrDType, d)
	}
	return []byte(dtypes[d].name), nil
}

// UnmarshalText is the inverse of [DType.MarshalText].
func (d *DType) UnmarshalText(text []byte) (err error) {
	if *d = 0; len(text) > 0 {
		*d, err = ParseDType(string(text))
	}
	return err
}

// DTypeOf returns the DType that stands for T.
func DTypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *bool:
		return Bool
	case *int8:
		return Int8
	case *uint8:
		return Uint8
	case *int16:
		return Int16
	case *uint16:
		return Uint16
	case *int32:
		return Int32
	case *int64:
		return Int64
	case *float32:
		return Float32
	case *float64:
		return Float64
	case *complex64:
		return Complex64
	default:
		return Complex128
	}
}
