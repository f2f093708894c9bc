package modeldir

import (
	"context"
	"io/fs"

	"github.com/tholepin/thole/hub"
	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/pipeline/recipe"
)

// IsONNX reports whether a source's model is in ONNX, without loading its weights. It is false for a source that
// cannot be read, whose fault [Open] reports.
func IsONNX(ctx context.Context, source Source, options hub.Options) bool {
	if source.Model != nil {
		return access.OriginOf(source.Model).Format == string(graph.ONNX)
	}
	d := &Dir{Recipe: new(recipe.Recipe), native: source.FS == nil}
	var err error
	if d.native && hub.IsName(source.Path) {
		if source.Path, err = hub.Pull(ctx, source.Path, options); err != nil {
			return false
		}
	}
	name, err := d.find(source)
	if err != nil {
		return false
	}
	found := false
	err = d.withModel(d.files, name, func(files fs.FS, name string) error {
		model, err := format.FromFS(files, name).ReadGraph()
		found = err == nil && model.Format == graph.ONNX
		return err
	})
	return err == nil && found
}
