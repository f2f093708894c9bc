package kernel

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
)

// BackendVariable names the environment variable that forces a backend.
const BackendVariable = "THOLE_BACKEND"

// ErrBackend marks a choice of backend that this build or this CPU cannot run.
var ErrBackend = errors.New("unusable backend")

// Choose returns the backend with the given name or, for "", the default: the one that
// BackendVariable named at first use, or else the best that is usable.
func Choose(name string) (*Table, error) {
	if name == "" {
		return chooseDefault()
	}
	reason := "is not in this build"
	for _, table := range tables {
		if table.Name == name && table.Usable {
			return table, nil
		}
		if table.Name == name {
			reason = "needs instructions that this CPU or system lacks"
		}
	}
	var names []string
	for _, table := range Usable() {
		names = append(names, table.Name)
	}
	return nil, fmt.Errorf("%w: %q %s; choose from: %s", ErrBackend, name, reason, strings.Join(names, ", "))
}

// Default is Choose for work whose result is the same on any backend, such as that on pixels. A bad
// choice of default is left for the loading of a model to report.
func Default() *Table {
	if table, err := chooseDefault(); err == nil {
		return table
	}
	return Usable()[0]
}

var chooseDefault func() (*Table, error)

func init() {
	chooseDefault = sync.OnceValues(func() (*Table, error) {
		name := os.Getenv(BackendVariable)
		if name == "" {
			return Usable()[0], nil
		}
		table, err := Choose(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", BackendVariable, err)
		}
		return table, nil
	})
}
