package decode

import (
	"context"
	"io"
)

// partsReader reads byte slices in turn, without joining them. It fails once its context ends, which
// is the only way to stop the decoders that take a reader.
type partsReader struct {
	ctx   context.Context
	part  []byte
	later [][]byte
}

func newReader(ctx context.Context, first []byte, later ...[]byte) *partsReader {
	return &partsReader{ctx, first, later}
}

func (r *partsReader) Read(out []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	for len(r.part) == 0 {
		if len(r.later) == 0 {
			return 0, io.EOF
		}
		r.part, r.later = r.later[0], r.later[1:]
	}
	n := copy(out, r.part)
	r.part = r.part[n:]
	return n, nil
}

// ReadByte spares the GIF decoder a buffer of its own.
func (r *partsReader) ReadByte() (byte, error) {
	var one [1]byte
	_, err := r.Read(one[:])
	return one[0], err
}
