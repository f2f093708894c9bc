package mutatetest

import (
	"context"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/testing/fixture"
)

// FuzzLoadAndRun edits a fixture's graph file, then loads and runs it. The edits keep to the
// syntax of its format, so that most get past the reader to the passes and the engine.
func FuzzLoadAndRun(f *testing.F) {
	f.Setenv("THOLE_GUARD", "1")
	all, random := fixtures(f).cases, rand.NewChaCha8([32]byte{})
	for i, c := range all {
		// Programs of many operators are the ones that reach the passes.
		if every := max(60/(len(c.Operators)*len(c.Operators)+1), 1); i%every == 0 && (!testing.Short() || i%7 == 0) {
			edits := make([]byte, 16)
			_, _ = random.Read(edits)
			f.Add(c.String(), edits)
		}
	}
	f.Fuzz(func(t *testing.T, name string, edits []byte) {
		i := slices.IndexFunc(all, func(c *fixture.Case) bool { return c.String() == name })
		if i < 0 {
			// The fuzzer has changed the name, which then stands for some other fixture.
			i = int(crc32.ChecksumIEEE([]byte(name)) % uint32(len(all)))
		}
		c := *all[i]
		c.Graph = edited(&c, edits)
		loadAndRun(t, &c)
		loadAndRun(t, &c, thole.WithoutPasses())
	})
}

func loadAndRun(t *testing.T, c *fixture.Case, options ...thole.Option) {
	limits := thole.WithLimits(thole.Limits{Memory: memoryLimit, LoopTrips: tripLimit})
	model, err := thole.LoadFS(c.FS(), ".", append(options, limits)...)
	if requireNoFault(t, err); err != nil {
		return
	}
	defer model.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_, err = model.Run(ctx, c.Inputs)
	requireNoFault(t, err)
	_, err = model.Profile(ctx, c.Inputs)
	requireNoFault(t, err)
}

// edited makes changes to the graph for as long as there are bytes to choose them.
func edited(c *fixture.Case, edits []byte) []byte {
	const mostEdits = 8
	d := &dice{draw: func(n int) (choice int) {
		for span := 1; span < n && len(edits) > 0; span, edits = span<<8, edits[1:] {
			choice = choice<<8 | int(edits[0])
		}
		return choice % n
	}}
	file := c.Graph
	for i := 0; i < mostEdits && len(edits) > 0; i++ {
		if c.Format == graph.PIR {
			file = editJSON(d, file)
		} else {
			file = editProto(d, file)
		}
		edits = edits[min(len(edits), 8):]
	}
	return file
}

// The kinds of token in a PIR file. One may stand in for another of its kind.
var (
	jsonNumbers = regexp.MustCompile(`[\[,:](-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)`)
	jsonTokens  = []*regexp.Regexp{
		regexp.MustCompile(`"%":(-?\d+)\}`),                      // operands
		regexp.MustCompile(`"#":"(1\.[^a][^"]*|1\.a[^_][^"]*)"`), // operators
		regexp.MustCompile(`"#":"(0\.t_[^d][^"]*)"`),             // types
		regexp.MustCompile(`"D":("[^"]*"|true|false)`),
		regexp.MustCompile(`(\[[-\d,]*\])`), // shapes and lists
		regexp.MustCompile(`"I":(\[[^\]]*\])`),
		regexp.MustCompile(`"N":"([^"]*)"`),
	}
)

func editJSON(d *dice, file []byte) []byte {
	pattern := jsonNumbers
	if d.roll(3) > 0 {
		pattern = pick(d, jsonTokens...)
	}
	matches := pattern.FindAllSubmatchIndex(file, -1)
	if len(matches) == 0 {
		return file
	}
	at, other := pick(d, matches...), pick(d, matches...)
	token := file[other[2]:other[3]]
	if pattern == jsonNumbers {
		old, _ := strconv.ParseInt(string(file[at[2]:at[3]]), 10, 64)
		token = strconv.AppendInt(nil, d.integer(old), 10)
	}
	return slices.Concat(file[:at[2]], token, file[at[3]:])
}

// field is a field of a protobuf message. Its path is the numbers of the fields that lead to it.
type field struct {
	path    string
	number  protowire.Number
	wire    protowire.Type
	value   []byte // as encoded, but without a length
	members []*field
	copies  int
}

// messages has the paths in a ProgramDesc that hold messages: blocks, their variables with their
// types, and their operators with their slots and attributes.
var messages = []string{"1", "1.3", "1.3.2", "1.3.2.3", "1.3.2.3.1", "1.4", "1.4.1", "1.4.2", "1.4.4", "1.4.4.20", "1.4.4.21"}

func parseProto(prefix string, message []byte, byPath map[string][]*field) (fields []*field) {
	for len(message) > 0 {
		number, wire, tag := protowire.ConsumeTag(message)
		size := protowire.ConsumeFieldValue(number, wire, message[tag:])
		f := &field{path: prefix + strconv.Itoa(int(number)), number: number, wire: wire, value: message[tag:][:size], copies: 1}
		if wire == protowire.BytesType {
			f.value, _ = protowire.ConsumeBytes(f.value)
		}
		if slices.Contains(messages, f.path) {
			f.members, f.value = parseProto(f.path+".", f.value, byPath), nil
		}
		fields, byPath[f.path], message = append(fields, f), append(byPath[f.path], f), message[tag+size:]
	}
	return fields
}

func encodeProto(fields []*field) (message []byte) {
	for _, f := range fields {
		for range f.copies {
			if message = protowire.AppendTag(message, f.number, f.wire); f.wire == protowire.BytesType {
				message = protowire.AppendBytes(message, append(encodeProto(f.members), f.value...))
			} else {
				message = append(message, f.value...)
			}
		}
	}
	return message
}

func editProto(d *dice, file []byte) []byte {
	byPath := map[string][]*field{}
	program := parseProto("", file, byPath)
	if len(byPath) == 0 {
		return file
	}
	kin := byPath[pick(d, sortedKeys(byPath)...)]
	f, other := pick(d, kin...), pick(d, kin...)
	switch kind := d.roll(8); {
	case kind >= 6:
		f.copies = 2 * (kind - 6)
	case f.wire == protowire.VarintType:
		old, _ := protowire.ConsumeVarint(f.value)
		f.value = protowire.AppendVarint(nil, uint64(d.integer(int64(old))))
	case f.wire == protowire.Fixed32Type:
		f.value = protowire.AppendFixed32(nil, math.Float32bits(pick(d, 0, -1, 0.5, 3, 1e9, 1e-30, float32(math.NaN()), float32(math.Inf(1)))))
	default:
		*f, *other = *other, *pick(d, other, new(*f))
	}
	return encodeProto(program)
}

func TestManyEditedFilesReachTheEngine(t *testing.T) {
	all, random := fixtures(t).cases, rand.NewChaCha8([32]byte{})
	tried, loaded := map[graph.Format]int{}, map[graph.Format]int{}
	for i := 0; i < len(all); i += 16 {
		c, edits := *all[i], make([]byte, 8)
		_, _ = random.Read(edits)
		c.Graph = edited(&c, edits)
		tried[c.Format]++
		if model, err := thole.LoadFS(c.FS(), "."); err == nil && !slices.Equal(c.Graph, all[i].Graph) {
			loaded[c.Format]++
			require.NoError(t, model.Close())
		}
	}
	for _, format := range []graph.Format{graph.Legacy, graph.PIR} {
		require.Greater(t, loaded[format], tried[format]/4, "files in the format %s that changed and still load", format)
	}
}
