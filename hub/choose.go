package hub

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/format"
	_ "github.com/tholepin/thole/internal/format/readers" // registers the readers
)

// maxTextBytes is far above any config or dictionary. A larger text is a data set.
const maxTextBytes = 16 << 20

// chooser picks, from all of a repository's files, those of the model that a name stands for. It also returns the
// files that their graphs may turn out to name.
type chooser func(n name, all []file) (chosen, spare []file, err error)

// modelFiles picks a model's graphs, their weights, and the configs, dictionaries and labels beside them.
func modelFiles(n name, all []file) (chosen, spare []file, err error) {
	folder, graphs, err := findGraphs(n, all)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrNotFound, err)
	}
	inside := below(folder, all)
	listed, needed := namesOf(inside), map[string]bool{}
	var filePerParameter bool
	for _, graph := range graphs {
		needed[graph] = true
		combined, scattered := format.WeightFiles(listed, graph)
		if i := slices.IndexFunc(combined, listed.IsFile); i >= 0 {
			needed[combined[i]] = true
		} else if scattered {
			filePerParameter = true
		}
	}
	for _, f := range inside {
		isParameter := filePerParameter && format.MayBeParameter(f.Name) && !isHidden(f.Name)
		if needed[f.Name] || f.isText() || isParameter {
			chosen = append(chosen, f)
		} else {
			spare = append(spare, f)
		}
	}
	if n.path == "" && folder != "" { // The repository has one model, so the texts at its top are that model's.
		for _, f := range all {
			if f.isText() && !listed[f.Name] {
				chosen = append(chosen, f)
			}
		}
	}
	return chosen, spare, nil
}

// findGraphs returns the model's folder, as a prefix of paths, and the names of its graphs in that folder.
func findGraphs(n name, all []file) (folder string, graphs []string, err error) {
	listed := namesOf(all)
	if listed[n.path] && n.path != "" {
		if !format.IsGraph(listed, n.path) || isHidden(path.Base(n.path)) {
			return "", nil, fmt.Errorf("the file is no %s", format.WantedGraphs)
		}
		folder, graph := path.Split(n.path)
		return folder, []string{graph}, nil
	}
	folder, err = findFolder(n, listed)
	if err != nil {
		return "", nil, err
	}
	inside := namesOf(below(folder, all))
	top := slices.DeleteFunc(slices.Sorted(maps.Keys(inside)), func(name string) bool {
		return strings.Contains(name, "/") || isHidden(name)
	})
	graphs, err = format.Choose(inside, top)
	if err != nil {
		return "", nil, fmt.Errorf("%w: name one, as in %.300q", err, n.withPath(folder+"FILE"))
	}
	return folder, graphs, nil
}

// findFolder returns the named folder if it holds a graph, or else the only one below it that does.
// Paddle Lite's files count only if there is no other model, since they are usually copies of one.
func findFolder(n name, listed fileNames) (string, error) {
	named, place := "", "the repository"
	if n.path != "" {
		named, place = n.path+"/", "the folder"
	}
	folders, lite, exists := map[string]bool{}, map[string]bool{}, n.path == ""
	for name := range listed {
		rest, ok := strings.CutPrefix(name, named)
		exists = exists || ok
		if ok && !isHidden(rest) && !isHidden(path.Base(rest)) && format.IsGraph(listed, name) {
			folder, _ := path.Split(name)
			if strings.EqualFold(path.Ext(name), format.LiteExtension) {
				lite[folder] = true
			} else {
				folders[folder] = true
			}
		}
	}
	if len(folders) == 0 {
		folders = lite
	}
	sorted := slices.Sorted(maps.Keys(folders))
	switch {
	case !exists:
		return "", fmt.Errorf("the repository has no file or folder %.200q", n.path)
	case len(sorted) == 0:
		return "", fmt.Errorf("%s holds no %s", place, format.WantedGraphs)
	case len(sorted) > 1 && !folders[named]:
		example := n.withPath(strings.TrimSuffix(sorted[0], "/"))
		return "", fmt.Errorf("%s has models in %d folders: name one, as in %.300q", place, len(sorted), example)
	}
	return sorted[0], nil
}

// below returns the files under a folder, named from there.
func below(folder string, all []file) (files []file) {
	for _, f := range all {
		name, ok := strings.CutPrefix(f.Name, folder)
		if ok {
			f.Name, f.Folder = name, folder
			files = append(files, f)
		}
	}
	return files
}

// namedFiles returns those of spare that the graphs among some local files name.
func namedFiles(paths []string, spare []file) []file {
	named := map[string]bool{}
	for _, local := range paths {
		// Loading tells what is wrong with a damaged graph, or with one that names a file which is not there.
		names, _ := format.FromOS(local).NamedFiles()
		for _, name := range names {
			named[path.Clean(name)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(spare), func(f file) bool { return !named[f.Name] })
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// isText reports whether a file may be a config, a dictionary or labels beside the graph.
func (f file) isText() bool {
	return slices.Contains([]string{".yml", ".yaml", ".txt"}, strings.ToLower(path.Ext(f.Name))) &&
		!strings.Contains(f.Name, "/") && !isHidden(f.Name) && f.Size <= maxTextBytes
}

// fileNames is the names of a repository's files, whose contents are not at hand.
type fileNames map[string]bool

func namesOf(files []file) fileNames {
	names := fileNames{}
	for _, f := range files {
		names[f.Name] = true
	}
	return names
}

func (l fileNames) IsFile(name string) bool { return l[name] }

func (fileNames) Head(string) []byte { return nil }
