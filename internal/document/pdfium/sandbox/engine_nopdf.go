//go:build nopdf

package sandbox

import (
	"context"
	"fmt"

	"github.com/tholepin/thole/internal/picture/decode"
)

var errLeftOut = fmt.Errorf("%w: a PDF document, which a build with the tag nopdf cannot read; "+
	"render its pages first, as `pdftoppm` does", decode.ErrUnsupported)

// Prepare fails in this build.
func Prepare(context.Context) error { return errLeftOut }

func instantiate(context.Context, *linearMemory) (machine, error) { return nil, errLeftOut }
