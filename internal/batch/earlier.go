package batch

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"io"
	"math"
	"slices"
	"sort"

	"github.com/tholepin/thole/internal/record"
)

// span is a range of the output's bytes. The zero value is none.
type span struct{ start, end int64 }

// entry is all the records of one file, as an earlier run wrote them.
type entry struct {
	span
	key     entryKey
	failed  bool
	claimed bool
}

// entryKey is a hash of the file's path, as a [speller] gives it. If the file failed, it is a hash of the records, so that
// only the same failure finds them.
type entryKey [16]byte

func keyOf(text []byte, failed bool) entryKey {
	sum := sha256.Sum256(text)
	if failed {
		return entryKey(sum[16:])
	}
	return entryKey(sum[:16])
}

// earlier indexes the whole entries in an output, in under 50 bytes each.
type earlier struct {
	entries []entry // in the output's order
	byKey   []int
}

// readEarlier leaves out whatever is not part of a whole entry: a torn line, the NULs that a loss of
// power leaves, and the pages of a file that either of them cut short.
func readEarlier(ctx context.Context, output io.Reader, spell func(path string) string) (*earlier, error) {
	var (
		e       earlier
		offset  int64
		path    string // of the unfinished entry
		pages   int
		records []byte
	)
	lines := bufio.NewScanner(output)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	lines.Split(wholeLines)
	for lines.Scan() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		line := lines.Bytes()
		offset += int64(len(line))
		envelope, ok := record.Parse(line)
		failed := envelope.Error != nil
		if !ok || envelope.Path() != path || !failed && *envelope.Page != pages {
			path, pages, records = envelope.Path(), 0, records[:0]
			if !ok || !failed && *envelope.Page != 0 {
				continue
			}
		}
		pages++
		records = append(records, line...)
		if envelope.More && !failed {
			continue
		}
		identity := records
		if !failed {
			identity = []byte(spell(path))
		}
		e.entries = append(e.entries, entry{span: span{offset - int64(len(records)), offset}, key: keyOf(identity, failed), failed: failed})
		pages, records = 0, records[:0]
	}
	e.byKey = make([]int, len(e.entries))
	for i := range e.byKey {
		e.byKey[i] = i
	}
	slices.SortFunc(e.byKey, func(a, b int) int {
		return cmp.Or(bytes.Compare(e.entries[a].key[:], e.entries[b].key[:]), cmp.Compare(a, b))
	})
	return &e, lines.Err()
}

// wholeLines splits after each newline, and drops a last line that has none.
func wholeLines(data []byte, _ bool) (int, []byte, error) {
	if n := bytes.IndexByte(data, '\n') + 1; n > 0 {
		return n, data[:n], nil
	}
	return 0, nil, nil
}

// claim returns the first entry with a key that has not been claimed, so a file that is listed twice
// needs two. One goroutine may claim paths while another claims failures.
func (e *earlier) claim(key entryKey) span {
	at := sort.Search(len(e.byKey), func(i int) bool {
		found := &e.entries[e.byKey[i]]
		order := bytes.Compare(found.key[:], key[:])
		return order > 0 || order == 0 && !found.claimed
	})
	if at == len(e.byKey) || e.entries[e.byKey[at]].key != key {
		return span{}
	}
	found := &e.entries[e.byKey[at]]
	found.claimed = true
	return found.span
}

// end is where the last entry ends.
func (e *earlier) end() int64 {
	if len(e.entries) == 0 {
		return 0
	}
	return e.entries[len(e.entries)-1].end
}

// withStrays adds to the spans of a run the results that it did not claim, each after the entry that
// it followed, and counts them. Their files are no longer inputs, which is no reason to lose them.
func (e *earlier) withStrays(order []span) (all []span, strays int) {
	for _, s := range slices.Insert(order, 0, span{}) {
		all = extend(all, s)
		next, _ := slices.BinarySearchFunc(e.entries, s.end, func(e entry, end int64) int { return cmp.Compare(e.start, end) })
		for ; next < len(e.entries) && !e.entries[next].claimed; next++ {
			if stray := e.entries[next]; !stray.failed {
				all = extend(all, stray.span)
				strays++
			}
		}
	}
	return all, strays
}

// extend appends a span, or joins it to the last. So an output that is in order needs only one.
func extend(spans []span, next span) []span {
	switch last := len(spans) - 1; {
	case next == span{}:
		return spans
	case last >= 0 && spans[last].end == next.start:
		spans[last].end = next.end
		return spans
	default:
		return append(spans, next)
	}
}
