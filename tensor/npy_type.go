package tensor

import (
	"fmt"
	"strings"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/format/npy"
)

// npyKinds has the letter that, with the size in bytes, names each type in a header.
var npyKinds = [...]byte{
	Bool: 'b', Int8: 'i', Uint8: 'u', Int16: 'i', Uint16: 'u', Int32: 'i', Int64: 'i',
	Float32: 'f', Float64: 'f', Complex64: 'c', Complex128: 'c',
}

func npyCode(dtype DType) string { return fmt.Sprintf("%c%d", npyKinds[dtype], dtype.Size()) }

// npyDescr names a type in the machine's byte order.
func npyDescr(dtype DType) string {
	switch {
	case dtype.Size() == 1:
		return "|" + npyCode(dtype)
	case memory.BigEndian():
		return ">" + npyCode(dtype)
	}
	return "<" + npyCode(dtype)
}

func parseNPYDescr(descr string) (dtype DType, bigEndian bool, err error) {
	if descr == npy.Structured {
		return 0, false, fmt.Errorf("%w: NumPy's structured arrays are not supported", ErrDType)
	}
	code := strings.TrimLeft(descr, "<>|=")
	var names []string
	for dtype = Bool; int(dtype) < len(npyKinds); dtype++ {
		if npyCode(dtype) == code {
			return dtype, strings.HasPrefix(descr, ">") || !strings.HasPrefix(descr, "<") && memory.BigEndian(), nil
		}
		names = append(names, dtype.String())
	}
	return 0, false, fmt.Errorf("%w: NumPy's type %.20q is not supported; convert the array with astype to one of %v",
		ErrDType, descr, strings.Join(names, ", "))
}
