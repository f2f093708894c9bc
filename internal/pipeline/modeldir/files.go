package modeldir

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/pipeline/recipe"
)

// Labels returns the classes' names from the config, the file that it names, or a usual file. It may return none.
func (d *Dir) Labels() (labels []string, err error) {
	if len(d.Recipe.Labels) > 0 {
		return d.Recipe.Labels, nil
	}
	names := d.labelNames()
	found, err := d.ReadFirst(names, func(file io.Reader) (err error) {
		labels, err = recipe.ReadLabels(file)
		return err
	})
	if found == "" && d.Recipe.LabelFile != "" {
		err = fileError(d.Config, fmt.Errorf("class_id_map_file %s is not beside the model: put it there, or give the labels", path.Base(names[0])))
	}
	return labels, err
}

var usualLabels = []string{"labels.txt", "label_list.txt"}

func (d *Dir) labelNames() []string {
	if d.Recipe.LabelFile == "" {
		return usualLabels
	}
	// Its path is often that of the machine where the model was trained.
	named := path.Clean(strings.ReplaceAll(d.Recipe.LabelFile, `\`, "/"))
	return append([]string{named, path.Base(named)}, usualLabels...)
}

// Files returns the paths of all that a pipeline may read of a local model: its graph and weights, and
// the config, dictionary and labels beside them. Their order is part of the format of resumable outputs.
func Files(model string) ([]string, error) {
	d := &Dir{Recipe: new(recipe.Recipe), native: true}
	graph, err := d.find(Source{Path: model})
	if err != nil {
		return nil, err
	}
	return d.list(graph)
}

// UsualFiles is [Files] as if the config named none. The first release knew a model by these.
func UsualFiles(model string) ([]string, error) {
	d := &Dir{Recipe: new(recipe.Recipe), native: true}
	graph, err := d.locate(Source{Path: model})
	if err != nil {
		return nil, err
	}
	return d.list(graph)
}

// list reads the model to see which files that opens.
func (d *Dir) list(graph string) (paths []string, err error) {
	// The caller has loaded the model already, within the user's limits.
	widest := limit.Limits{Memory: math.MaxInt64, GraphBytes: math.MaxInt64, Operators: math.MaxInt, Nesting: math.MaxInt}
	opened := watched{d.files, map[string]bool{}}
	err = d.withModel(opened, graph, func(files fs.FS, graph string) error {
		_, err := format.FromFS(files, graph).Within(widest.Resolved()).Read()
		return err
	})
	if err != nil {
		return nil, err
	}
	names := slices.Concat(slices.Sorted(maps.Keys(opened.names)), configNames, []string{"dict.txt"}, usualLabels)
	labels := d.labelNames()
	if i := slices.IndexFunc(labels, d.has); i >= 0 && len(d.Recipe.Labels) == 0 && !slices.Contains(names, labels[i]) {
		names = append(names, labels[i])
	}
	for _, name := range names {
		if info, err := fs.Stat(d.files, name); err == nil && info.Mode().IsRegular() {
			paths = append(paths, d.path(name))
		}
	}
	return paths, nil
}

// watched notes the names that are opened.
type watched struct {
	fs.FS
	names map[string]bool
}

func (w watched) Open(name string) (fs.File, error) {
	w.names[name] = true
	return w.FS.Open(name)
}

func (w watched) Stat(name string) (fs.FileInfo, error) { return fs.Stat(w.FS, name) }
