// Package modeldir opens a model together with the files that were exported beside it.
package modeldir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/hub"
	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/pipeline/recipe"
)

// Source has the fields of vision.Source, which converts to it.
type Source struct {
	Path  string
	FS    fs.FS
	Model *thole.Model
}

// Options say how a model is fetched and loaded.
type Options struct {
	Hub  hub.Options
	Load []thole.Option
	// Notify, if not nil, is told what is ignored in a model that is loaded.
	Notify func(message string)
}

// Dir is an open model and its folder.
type Dir struct {
	Model *thole.Model
	// Recipe is the folder's config, or zero if there is none. It is never nil.
	Recipe *recipe.Recipe
	// Config is the path of the config, for messages, or "".
	Config string

	files    fs.FS // nil for a Model with no Path
	folder   string
	native   bool
	borrowed bool
}

// configNames are in order of preference.
var configNames = []string{"inference.yml", "infer_cfg.yml", "deploy.yaml", "inference.yaml", "infer_cfg.yaml", "deploy.yml"}

// Open resolves a source, reads its config and loads its model.
func Open(ctx context.Context, source Source, options Options) (*Dir, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	d := &Dir{Model: source.Model, Recipe: new(recipe.Recipe), borrowed: source.Model != nil, native: source.FS == nil}
	if source.Path == "" && source.FS == nil {
		if source.Model == nil {
			return nil, errors.New("no model is given: the source has no Path, FS or Model")
		}
		return d, nil
	}
	if d.native && hub.IsName(source.Path) {
		folder, err := hub.Pull(ctx, source.Path, options.Hub)
		if err != nil {
			return nil, err
		}
		source.Path = folder
	}
	graph, err := d.find(source)
	if err == nil && d.Model == nil {
		err = d.withModel(d.files, graph, func(files fs.FS, graph string) (err error) {
			d.Model, err = thole.LoadFS(files, graph, options.Load...)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	if !d.borrowed && options.Notify != nil {
		NoteIgnored(d.Model, source.Path, options.Notify)
	}
	return d, nil
}

// find is locate, and reads the config too.
func (d *Dir) find(source Source) (graph string, err error) {
	if graph, err = d.locate(source); err != nil {
		return "", err
	}
	d.Config, err = d.ReadFirst(configNames, func(file io.Reader) (err error) {
		d.Recipe, err = recipe.Read(file)
		return err
	})
	return graph, err
}

// locate finds the folder. It returns the graph's name in it, or "." if the source does not say.
func (d *Dir) locate(source Source) (graph string, err error) {
	var info fs.FileInfo
	split, model := filepath.Split, format.FromOS(source.Path)
	if d.native {
		d.folder = source.Path
		info, err = os.Stat(d.folder)
	} else {
		d.folder, split, model = path.Clean(source.Path), path.Split, format.FromFS(source.FS, source.Path)
		info, err = fs.Stat(source.FS, d.folder)
	}
	graph = "."
	if err != nil {
		extension := model.MissingExtension()
		if extension == "" {
			return "", fileError(d.folder, err)
		}
		d.folder, graph = split(d.folder + extension)
	} else if !info.IsDir() {
		d.folder, graph = split(d.folder)
	}
	if d.native {
		d.files = os.DirFS(cmp.Or(d.folder, "."))
		return graph, nil
	}
	d.files, err = fs.Sub(source.FS, path.Clean(d.folder))
	return graph, err
}

// Close closes the model, unless it came with the source.
func (d *Dir) Close() error {
	if d.borrowed {
		return nil
	}
	return d.Model.Close()
}

// Expect is an error if the config is that of a model for another task.
func (d *Dir) Expect(task recipe.Task) error {
	if d.Recipe.Task == "" || d.Recipe.Task == task {
		return nil
	}
	return fileError(d.Config, fmt.Errorf("the model is for %s, not %s", d.Recipe.Task, task))
}

// ReadFirst gives read the first of some files that is in the folder, and returns its path, or "" if
// there is none. A name that leads out of the folder is not in it. An error names the file.
func (d *Dir) ReadFirst(names []string, read func(io.Reader) error) (string, error) {
	for _, name := range names {
		if d.has(name) {
			return d.path(name), fileError(d.path(name), d.read(name, read))
		}
	}
	return "", nil
}

// ReadFile gives read a file that the user has named, which may be a pipe. An error names the file.
func ReadFile[T any](name string, read func(io.Reader) (T, error)) (content T, err error) {
	file, err := os.Open(name)
	if err == nil {
		defer file.Close()
		content, err = read(file)
	}
	return content, fileError(name, err)
}

// has is true for a file that is there but cannot be read, so that it gets the blame.
func (d *Dir) has(name string) bool {
	if d.files == nil || !fs.ValidPath(name) {
		return false
	}
	_, err := fs.Stat(d.files, name)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrInvalid)
}

func (d *Dir) read(name string, read func(io.Reader) error) error {
	info, err := fs.Stat(d.files, name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() { // A pipe could block for ever.
		return errors.New("not a regular file")
	}
	file, err := d.files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}

func (d *Dir) path(name string) string {
	if d.native {
		return filepath.Join(d.folder, name)
	}
	return path.Join(d.folder, name)
}

// fileError returns err, unless it is nil, as an error that names the file once.
func fileError(name string, err error) error {
	if err == nil {
		return nil
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return &thole.FileError{Path: name, Err: err}
}
