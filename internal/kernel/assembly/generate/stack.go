package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// frameSlack covers the return address, and the alignment of a frame to a vector.
const frameSlack = 128

type frame struct {
	bytes int
	// bounded is unset for a function that allocates on the stack, or that is not defined, as that of an indirect call.
	bounded bool
	calls   []string
}

// callGraph has the functions in the reports of GCC's -fcallgraph-info=su, by name.
type callGraph map[string]frame

var (
	nodePattern = regexp.MustCompile(`(?m)^node: \{ title: "(?:[^"]*:)?([^":]+)".*\\n(\d+) bytes \(([a-z,]+)\)`)
	edgePattern = regexp.MustCompile(`(?m)^edge: \{ sourcename: "(?:[^"]*:)?([^":]+)" targetname: "(?:[^"]*:)?([^":]+)"`)
)

func (g callGraph) add(report string) {
	for _, node := range nodePattern.FindAllStringSubmatch(report, -1) {
		bytes, err := strconv.Atoi(node[2])
		g[node[1]] = frame{bytes: bytes, bounded: err == nil && node[3] != "dynamic"}
	}
	for _, edge := range edgePattern.FindAllStringSubmatch(report, -1) {
		caller := g[edge[1]]
		caller.calls = append(caller.calls, edge[2])
		g[edge[1]] = caller
	}
}

// depth returns the most stack that a function can take, with all that it calls.
func (g callGraph) depth(name string, callers []string) (int, error) {
	path := append(slices.Clone(callers), name)
	if !g[name].bounded || slices.Contains(callers, name) {
		return 0, fmt.Errorf("the stack has no known bound at %s", strings.Join(path, " > "))
	}
	deepest := 0
	for _, callee := range g[name].calls {
		depth, err := g.depth(callee, path)
		if err != nil {
			return 0, err
		}
		deepest = max(deepest, depth)
	}
	return g[name].bytes + frameSlack + deepest, nil
}
