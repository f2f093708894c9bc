package workers

import "sync/atomic"

// Job is work that is divided into numbered pieces, which may run in any order and at once.
type Job interface {
	// Do runs one piece. No two goroutines have the same seat at once. It must not panic.
	Do(seat, piece int)
}

// Observer is called by a helper, on its own goroutine, around its part in each job.
type Observer interface {
	Enter(seat int)
	Leave(seat int)
}

// MaxSeats bounds the goroutines that work on one request.
const MaxSeats = 64

// Team is a request's own goroutine, in seat 0, and the helpers that it has recruited. It can
// serve one request after another. The zero value is ready to use.
type Team struct {
	limit  atomic.Int32  // seats that may be filled; 0 between requests
	open   atomic.Uint64 // number of the job that helpers may enter; 0 if none
	inside atomic.Int32  // helpers that are in the job
	_      [64]byte

	// Observer, if not nil, is set between jobs and lasts until End.
	Observer Observer

	jobs  uint64
	job   Job
	width int
	seats [MaxSeats]seat
}

// seat has a cache line to itself. It starts each job with a run of adjacent pieces, so that a core
// tends to read what it wrote in the job before. Those who finish early take from the far end of
// the others' runs, so a slow core holds nobody back.
type seat struct {
	pieces atomic.Uint64 // the next piece in the low half, the end in the high half
	taken  atomic.Bool
	_      [52]byte
}

// Begin starts a request, whose goroutine holds a token. At most threads goroutines will work on
// it, or all of the pool's if threads is 0.
func (t *Team) Begin(threads int) {
	limit := min(int(pool.size.Load()), MaxSeats)
	if threads > 0 {
		limit = min(limit, threads)
	}
	t.limit.Store(int32(limit))
}

// End dismisses the helpers.
func (t *Team) End() {
	t.limit.Store(0)
	t.Observer = nil
}

// Limit returns the most goroutines that may work on the request.
func (t *Team) Limit() int { return int(t.limit.Load()) }

// Recruit fills what seats it can from spare tokens, up to want in all, and returns the number of
// seats up to the last one filled.
func (t *Team) Recruit(want int) int {
	width := 1
	for i := 1; i < min(want, t.Limit()); i++ {
		if !t.seats[i].taken.Load() {
			if !pool.takeSpare() {
				continue
			}
			t.seats[i].taken.Store(true)
			dispatch(t, i)
		}
		width = i + 1
	}
	return width
}

// Run does every piece of job on the first width seats, and returns when all are done.
func (t *Team) Run(job Job, pieces, width int) {
	t.job, t.width = job, width
	for i := range uint64(width) {
		first, end := uint64(pieces)*i/uint64(width), uint64(pieces)*(i+1)/uint64(width)
		t.seats[i].pieces.Store(end<<32 | first)
	}
	t.jobs++
	t.open.Store(t.jobs)
	t.work(0)
	t.open.Store(0)
	t.awaitHelpers()
	t.job = nil
}

// help is a helper's part in the open job.
func (t *Team) help(seat int) {
	if t.Observer != nil {
		t.Observer.Enter(seat)
		defer t.Observer.Leave(seat)
	}
	t.work(seat)
}

func (t *Team) work(own int) {
	for i := range t.width {
		from := &t.seats[(own+i)%t.width]
		for own == 0 || pool.waiting.Load() == 0 {
			piece, ok := from.claim(i == 0)
			if !ok {
				break
			}
			t.job.Do(own, piece)
		}
	}
}

func (s *seat) claim(front bool) (piece int, ok bool) {
	for {
		run := s.pieces.Load()
		next, end := uint32(run), uint32(run>>32)
		switch {
		case next == end:
			return 0, false
		case front && s.pieces.CompareAndSwap(run, run+1):
			return int(next), true
		case !front && s.pieces.CompareAndSwap(run, run-1<<32):
			return int(end - 1), true
		}
	}
}
