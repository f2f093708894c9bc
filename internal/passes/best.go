package passes

import (
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/operators/linear"
)

// KeepBestClass changes a program that Run has rewritten, and whose only result is the softmax of a
// product: each row of the result becomes the likeliest class and its probability. It returns the
// number of classes, or 0 if the program has another form and is left as it was.
func KeepBestClass(program *op.Program) (classes int) {
	if len(program.Results) != 1 {
		return 0
	}
	m := match{editor: newEditor(nil, program, false)}
	m.index()
	result := program.Results[0]
	last := m.private(result)
	softmax, ok := op.MeaningOf[op.Softmax](last)
	if !ok || !m.isLastAxis(softmax.Axis, result) || m.private(last.In[0]) == nil {
		return 0
	}
	product := m.private(last.In[0])
	best, classes := linear.BestClassOf(product.Operator)
	if best != nil {
		product.Name, product.Operator = product.Name+"+"+last.Name+"+best", best
		product.Out, product.Rank, last.Out = last.Out, m.assumed, nil
		m.prune()
	}
	return classes
}
