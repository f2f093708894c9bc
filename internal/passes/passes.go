// Package passes rewrites a program, once at load, into one that gives the same results faster.
//
// Shapes are not known at load. A rewrite either holds for every shape, or keeps the nodes that it
// replaces as the fused node's fallback. Passes tell operators by what they do, through the optional
// interfaces of package op, and name one only to add it. KeepBestClass alone wants a certain one.
package passes

import (
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
)

// Run rewrites the program and the bodies nested in it. What cannot be rewritten, such as an
// operator with malformed constants, is left for planning to report.
func Run(c *compute.Context, program *op.Program) { run(c, program, false) }

func run(c *compute.Context, program *op.Program, nested bool) {
	e := newEditor(c, program, nested)
	for _, pass := range []func(*editor){
		foldConstants,
		fuseQuantizers,
		fusePatterns,
		factorGatedSums,
		absorbTails,
		withShuffles(moveChannelsLast),
		mergeTranspositions,
		fuseAttention,
		readPlanar,
		absorbJoins,
		prepareWeights,
		averageBeforeMixing,
		absorbLaterGates,
		absorbResiduals,
		absorbGates,
		absorbGrids,
	} {
		e.index()
		pass(e)
		e.prune()
	}
	for _, node := range program.Nodes {
		for _, body := range node.Bodies {
			run(c, body, true)
		}
	}
}

// fusePatterns spares an index between two passes whose patterns have no node in common.
func fusePatterns(e *editor) {
	fuseActivations(e)
	fuseLayerNorms(e)
}
