package ocr

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/textfile"
	"github.com/tholepin/thole/internal/document"
)

// letters stands for the toy recogniser's digits.
const letters = "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n"

func withDict(t *testing.T, text string) Config {
	config := toy()
	config.Dict = filepath.Join(t.TempDir(), "字典.txt")
	require.NoError(t, os.WriteFile(config.Dict, []byte(text), 0o600))
	return config
}

func firstLine(t *testing.T, config Config) string {
	return read(t, open(t, config), decoded(t, "testdata/one-bit.png"))[0].Text
}

func TestDictionariesAsEditorsSaveThem(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(letters)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":               letters,
		"CRLF":                strings.ReplaceAll(letters, "\n", "\r\n"),
		"BOM":                 "\ufeff" + letters,
		"UTF-16":              wide,
		"no final newline":    strings.TrimSuffix(letters, "\n"),
		"a blank last line":   letters + "\n",
		"blank last lines":    letters + "\r\n  \t\n\n",
		"its own space class": letters + " \n",
	} {
		classes := open(t, withDict(t, text)).recognizer.alphabet.classes
		assert.Equal(t, strings.Split("\n"+letters+" ", "\n"), classes, name)
		assert.Equal(t, "chbi", firstLine(t, withDict(t, text)), name)
	}
}

func TestWhichDictionaryCounts(t *testing.T) {
	config := toy()
	config.Rec = with(t, os.DirFS("testdata/rec"), "inference.yml", "PostProcess: {name: CTCLabelDecode, character_dict: [A, B, C, D, E, F, G, H, I, J]}")
	assert.Equal(t, "CHBI", firstLine(t, config), "the config's, over dict.txt")
	config.Characters = []string{"0", "\u3000", "🇨🇳", "3", "4", "5", "6", " ", "<8>", "9"}
	assert.Equal(t, "🇨🇳 \u3000<8>", firstLine(t, config), "the caller's, over both")
}

func TestOneEntryTooManyIsNotTakenForAModelWithNoSpace(t *testing.T) {
	for _, text := range []string{"\n" + letters, "characters\n" + letters, letters + "k\n"} {
		refusal(t, withDict(t, text), ErrModel, "12 classes", "11 entries", "--no-space")
	}
	config := withDict(t, letters+"k\n")
	config.NoSpace = true
	assert.Equal(t, "chbi", firstLine(t, config))

	config = toy()
	config.Rec = with(t, os.DirFS("testdata/rec"), "inference.yml", "PostProcess: {name: CTCLabelDecode, character_dict: [A, B, C, D, E, F, G, H, I, J, K]}")
	assert.Equal(t, "CHBI", firstLine(t, config), "a list that was exported with the model")
}

func TestBadDictionaries(t *testing.T) {
	refusal(t, withDict(t, letters[2:]), ErrModel, "12 classes", "字典.txt has 9 entries")
	refusal(t, withDict(t, letters[2:]+"k\nl\nm\n"), ErrModel, "12 classes", "12 entries")
	refusal(t, withDict(t, ""), ErrModel, "12 classes", "0 entries")
	config := toy()
	config.Rec = Source{Model: loaded(t, config.Rec.Path)}
	refusal(t, config, ErrModel, "no dictionary")
	config.Dict = "missing.txt"
	refusal(t, config, fs.ErrNotExist, "missing.txt")

	for text, want := range map[string]string{
		"a\n\xb0\xa1\n": "line 2", "a\rb\r": "CRLF", strings.Repeat("a", textfile.MaxBytes+1): "limit",
	} {
		config := withDict(t, text)
		_, err := New(t.Context(), config)
		var fault *thole.FileError
		require.ErrorAs(t, err, &fault)
		assert.Equal(t, config.Dict, fault.Path)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzDictionary(f *testing.F) {
	for _, seed := range []string{letters, "\ufeffa\r\n \r\n", "\xff\xfea\x00\n\x00", "\n\n", "ب\n1"} {
		f.Add(seed, uint8(4))
	}
	f.Fuzz(func(t *testing.T, text string, classes uint8) {
		entries, err := textfile.ReadLines(strings.NewReader(text))
		a := dictionary{entries: entries}.alphabet(int(classes))
		if err != nil || a.classes == nil {
			return
		}
		require.Len(t, a.classes, int(classes))
		var steps []step
		for class := range a.classes {
			steps = append(steps, step{class: int32(class)})
		}
		characters, _ := a.decode(steps)
		line := document.Text(characters)
		assert.True(t, utf8.ValidString(line))
		assert.False(t, strings.ContainsAny(line, "\r\n"))
		assert.Len(t, line, len(strings.Join(a.classes, "")))
	})
}

func TestBlanksAroundEntriesAreLeftOut(t *testing.T) {
	for _, padding := range []string{" ", "\t", "  \r"} {
		var notices []string
		config := toy()
		config.Notify = func(message string) { notices = append(notices, message) }
		padded := strings.ReplaceAll("0\n \n 2\n\u3000\n4\n5\n6\n7\n8\n9\n", "\n", padding+"\n")
		config.Rec = with(t, os.DirFS(config.Rec.Path), "dict.txt", padded)
		assert.Equal(t, []string{"", "0", " ", "2", "\u3000", "4", "5", "6", "7", "8", "9", " "}, open(t, config).recognizer.alphabet.classes)
		require.Len(t, notices, 1)
		assert.Contains(t, notices[0], "line 1 of the dictionary dict.txt")
	}
}
