package compute

import "sync/atomic"

// Rough costs of handling one element, for Parallel. The unit is one multiply-add in a matrix
// product, about 25 picoseconds.
const (
	CostMultiplyAdd = 1
	CostStream      = 8  // a vector kernel or copy that is bound by the cache
	CostExp         = 24 // a vector kernel with an elementary function
	CostScalar      = 64 // a simple loop in Go
	// CostWhole is the cost of an item that is worth a thread to itself.
	CostWhole = 1 << 30
)

const (
	microsecond = 40_000
	// A piece is long enough to hide the claiming of it, and short enough to balance and to keep its
	// kernel calls brief, as package kernel explains.
	shortestPiece = 3 * microsecond
	longestPiece  = 40 * microsecond
	// A request wakes no helper until its work amounts to more than the waking.
	wakeCost      = 60 * microsecond
	piecesPerSeat = 4
)

// Parallel calls run on ranges that together cover [0, n), on as many threads as the work deserves;
// cost is that of one item. The ranges vary from call to call, so an item's result must not depend
// on them. If the request is cancelled, some ranges are skipped.
//
// The job holds all that run needs, so that run need not be a closure, which would allocate. It is
// shared between threads. run uses the context it is given, in which Parallel runs serially.
func Parallel[J any](c *Context, n, cost int, job J, run func(c *Context, job *J, lo, hi int)) {
	t := taskFor[J](c)
	t.job, t.run = job, run
	t.spread(c, n, cost)
}

// Worker is a job that has the function for Parallel as a method.
type Worker interface {
	Work(c *Context, lo, hi int)
}

// Share is Parallel for a job of a generic type. In generic code even a named function is a
// closure, and would allocate, while a method does not.
func Share[J any, W interface {
	*J
	Worker
}](c *Context, n, cost int, job J) {
	t := taskFor[J](c)
	t.job, t.worker = job, W(&t.job)
	t.spread(c, n, cost)
}

// Cost returns the product of its factors as a cost for Parallel, without overflow.
func Cost(factors ...int) int {
	product := 1.0
	for _, factor := range factors {
		product *= float64(factor)
	}
	return int(min(product, CostWhole))
}

func (t *task[J]) spread(c *Context, n, cost int) {
	t.n, t.busy = n, true
	defer t.finish()
	if n <= 0 {
		return
	}
	total := int64(n) * int64(min(max(cost, 1), CostWhole))
	c.spent += total
	pieces, width := total/longestPiece+1, 1
	if most := min(int64(n), total/shortestPiece); c.Threads() > 1 && most > 1 && c.spent >= wakeCost {
		width = c.team.Recruit(int(min(most, int64(c.Threads()))))
		if width > 1 {
			pieces = max(pieces, min(most/int64(width), piecesPerSeat)*int64(width))
		}
	}
	t.pieces = int(min(pieces, int64(n)))
	if c.team == nil {
		t.doAll(c)
		return
	}
	c.prepareSeats(width)
	if width == 1 {
		t.doAll(c.seats[0])
		return
	}
	c.team.Run(t, t.pieces, width)
	if failure := t.failure.Swap(nil); failure != nil {
		panic(*failure)
	}
}

// task holds a job on the heap, where other threads can see it. A context keeps one per job type.
type task[J any] struct {
	owner     *Context
	job       J
	run       func(c *Context, job *J, lo, hi int)
	worker    Worker // in place of run
	n, pieces int
	failure   atomic.Pointer[any]
	busy      bool
	nested    *task[J] // for a job of the same type that this one starts
}

func taskFor[J any](c *Context) *task[J] {
	key := (*task[J])(nil)
	t, ok := c.jobs[key].(*task[J])
	if !ok {
		if c.jobs == nil {
			c.jobs = map[any]any{}
		}
		t = &task[J]{owner: c}
		c.jobs[key] = t
	}
	for t.busy {
		if t.nested == nil {
			t.nested = &task[J]{owner: c}
		}
		t = t.nested
	}
	return t
}

// finish forgets the job, which points into the caller's tensors.
func (t *task[J]) finish() {
	var none J
	t.job, t.worker, t.busy = none, nil, false
}

// Do implements workers.Job. A panic is carried to the goroutine that called Parallel.
func (t *task[J]) Do(seat, piece int) {
	defer func() {
		if value := recover(); value != nil {
			failure := value
			t.failure.Store(&failure)
		}
	}()
	if c := t.owner.seats[seat]; c.Err() == nil {
		t.do(c, piece)
	}
}

func (t *task[J]) doAll(c *Context) {
	for piece := 0; piece < t.pieces && c.Err() == nil; piece++ {
		t.do(c, piece)
	}
}

func (t *task[J]) do(c *Context, piece int) {
	if t.pieces > 1 {
		c.yieldInTime()
		c.GiveWay()
	}
	defer c.Release(c.Mark())
	n, pieces := int64(t.n), int64(t.pieces)
	lo, hi := int(n*int64(piece)/pieces), int(n*int64(piece+1)/pieces)
	if t.worker != nil {
		t.worker.Work(c, lo, hi)
	} else {
		t.run(c, &t.job, lo, hi)
	}
}
