package pdfium

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/document/pdfium/sandbox"
	"github.com/tholepin/thole/internal/picture/decode"
)

const resultBytes = 64

// session is an instance that has the document open.
type session struct {
	*sandbox.Instance
	document, form int
	// results is the address of memory for a call's results.
	results int
	// bytesRead counts from the end of opening.
	bytesRead int64
	// streams has, by their lengths, where the blocks that were read start. PDFium reads a stream in one.
	streams map[int][]int64
}

func (s *session) open(size int64, password string) error {
	const errorPassword, errorSecurity = 4, 5
	s.results = s.Allocate(resultBytes)
	// Many files are encrypted with no password, and those do not open with one.
	for _, attempt := range slices.Compact([]string{password, strings.TrimSpace(password), ""}) {
		secret := s.Allocate(len(attempt) + 1)
		copy(s.Bytes(secret, len(attempt)+1), attempt+"\x00")
		s.document = s.Call("FPDF_LoadCustomDocument", s.Call("FPDF_FILEACCESS_Create", int(size), 0), secret)
		if s.document != 0 {
			if s.Call("FPDF_DocumentHasValidCrossReferenceTable", s.document) == 0 && !hasEnd(s.File, size) {
				break // PDFium would leave out whatever the lost part held.
			}
			s.streams, s.OnRead = map[int][]int64{}, s.noteRead
			return nil
		}
	}
	switch code := s.Call("FPDF_GetLastError"); {
	case s.document != 0:
	case code == errorPassword && password == "":
		return fmt.Errorf("%w, and needs a password", ErrPassword)
	case code == errorPassword:
		return fmt.Errorf("%w, and the password is wrong", ErrPassword)
	case code == errorSecurity:
		return fmt.Errorf("%w: a PDF that is locked by other means than a password", decode.ErrUnsupported)
	}
	return damage("it is malformed or cut short")
}

// isSigned passes over signature fields that are still empty.
func (s *session) isSigned() bool {
	for i := range s.Call("FPDF_GetSignatureCount", s.document) {
		if s.Call("FPDFSignatureObj_GetContents", s.Call("FPDF_GetSignatureObject", s.document, i), 0, 0) > 0 {
			return true
		}
	}
	return false
}

// formFiller returns what draws a form's fields. It is given no callbacks, and this PDFium has no JavaScript.
func (s *session) formFiller() int {
	if s.form == 0 {
		const version, infoBytes = 1, 512
		info := s.Allocate(infoBytes)
		clear(s.Bytes(info, infoBytes))
		s.Bytes(info, 1)[0] = version
		s.form = s.Call("FPDFDOC_InitFormFillEnvironment", s.document, info)
	}
	return s.form
}

func (s *session) noteRead(offset int64, size int) {
	const parserBlock = 512 // how PDFium reads all but streams
	s.bytesRead += int64(size)
	if size != parserBlock {
		s.streams[size] = append(s.streams[size], offset)
	}
}

// word returns the ith 32 bits of the results.
func (s *session) word(i int) uint32 { return binary.LittleEndian.Uint32(s.Bytes(s.results+4*i, 4)) }

func (s *session) float(i int) float64 { return float64(math.Float32frombits(s.word(i))) }

// fetch returns a copy of what a function gives that takes a buffer and its length last, and returns the length.
func (s *session) fetch(function string, args ...int) []byte {
	size := s.Call(function, append(args, 0, 0)...)
	if size <= 0 {
		return nil
	}
	buffer := s.Allocate(size)
	s.Call(function, append(args, buffer, size)...)
	content := append([]byte(nil), s.Bytes(buffer, size)...)
	s.Call("free", buffer)
	return content
}
