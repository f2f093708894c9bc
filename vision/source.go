package vision

import (
	"io/fs"

	"github.com/tholepin/thole"
)

// Source says where a pipeline finds a model, and the config and labels beside it.
type Source struct {
	// Path is a model's folder, its graph file, or a name such as "hf:OWNER/NAME", which is
	// downloaded on first use.
	Path string
	// FS, if set, is the file system that Path is in, such as an [embed.FS].
	FS fs.FS
	// Model, if set, is used as it is, and the pipeline does not close it. Path may then be empty,
	// and otherwise gives only the config and labels.
	Model *thole.Model
}
