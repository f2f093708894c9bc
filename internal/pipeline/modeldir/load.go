package modeldir

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/format"
)

// withModel has read load a graph, or if that is "." the one that the config names, or else the folder's own.
// A name in the config that is not in the folder is passed over: PaddleSeg still gives the
// legacy name for the graph that Paddle 3 writes.
func (d *Dir) withModel(folder fs.FS, graph string, read func(files fs.FS, graph string) error) error {
	named := path.Clean(d.Recipe.Graph)
	if graph == "." && d.has(named) {
		graph = named
	}
	files := renamed{FS: folder}
	if weights := path.Clean(d.Recipe.Weights); graph == named && graph != "." && weights != "." && d.has(weights) {
		files.asked, files.given = format.UsualWeights(folder, graph), weights
	}
	err := read(files, graph)
	if fault, ok := errors.AsType[*thole.FileError](err); ok {
		fault.Path = d.path(files.resolve(fault.Path))
	}
	return err
}

// NoteIgnored tells notify of the attributes and inputs that the model runs without, if there are any.
func NoteIgnored(model *thole.Model, name string, notify func(string)) {
	if ignored := access.OriginOf(model).Ignored; len(ignored) > 0 {
		notify(fmt.Sprintf("%s: results may differ from Paddle's, since these are unknown and ignored: %.500s", name, strings.Join(ignored, ", ")))
	}
}

// renamed serves one file under the name by which the loader looks for it.
type renamed struct {
	fs.FS
	asked, given string
}

func (r renamed) resolve(name string) string {
	if name == r.asked {
		return r.given
	}
	return name
}

func (r renamed) Open(name string) (fs.File, error)     { return r.FS.Open(r.resolve(name)) }
func (r renamed) Stat(name string) (fs.FileInfo, error) { return fs.Stat(r.FS, r.resolve(name)) }
