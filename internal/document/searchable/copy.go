package searchable

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"strconv"
)

// plainCopy is a PDF as PDFium saves one: with one table, and no objects within streams.
type plainCopy struct {
	file    io.ReaderAt
	table   int64 // its offset
	entries map[int]entry
	trailer dictionary
	err     error
}

func readCopy(file io.ReaderAt, size int64) (*plainCopy, error) {
	tail := make([]byte, min(size, 64))
	if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	_, after, _ := bytes.Cut(tail, []byte("startxref"))
	c := &plainCopy{file: file, entries: map[int]entry{}}
	c.table, _ = strconv.ParseInt(newParser(bytes.NewReader(after), 0).token(), 10, 64)
	p := newParser(file, c.table)
	if p.token() != "xref" {
		return nil, errSyntax
	}
	for token := p.token(); token != "trailer" && p.err == nil; token = p.token() {
		for i := range integer(p.token()) {
			offset, _ := strconv.ParseInt(p.token(), 10, 64)
			if generation := integer(p.token()); p.token() == "n" {
				c.entries[integer(token)+i] = entry{offset, generation}
			}
		}
	}
	if trailer := p.values("startxref", 0); len(trailer) == 1 {
		c.trailer, _ = trailer[0].(dictionary)
	}
	if p.err != nil || c.trailer == nil {
		return nil, errSyntax
	}
	return c, nil
}

// resolve follows a reference. It gives nil for a stream, and for an object that is missing.
func (c *plainCopy) resolve(value any) any {
	r, ok := value.(reference)
	if !ok {
		return value
	}
	e, ok := c.entries[r.number]
	if !ok {
		return nil
	}
	p := newParser(c.file, e.offset)
	p.values("obj", 0)
	content := p.values("endobj", 0)
	if p.err != nil {
		c.err = p.err
	}
	if len(content) != 1 {
		return nil
	}
	return content[0]
}

// dictionary returns a shallow copy of one, or an empty one for any other value.
func (c *plainCopy) dictionary(value any) dictionary {
	found, _ := c.resolve(value).(dictionary)
	d := dictionary{}
	maps.Copy(d, found)
	return d
}

// A leaf is a page of the tree, with the resources that it has or inherits.
type leaf struct {
	reference
	resources any
}

// leaves appends the pages at and below a node.
func (c *plainCopy) leaves(pages []leaf, node, resources any, above []reference) []leaf {
	r, _ := node.(reference)
	d := c.dictionary(node)
	if len(d) == 0 || len(above) > maxDepth || r.number != 0 && slices.Contains(above, r) {
		return pages
	}
	if own := d["/Resources"]; own != nil {
		resources = own
	}
	kids, ok := c.resolve(d["/Kids"]).(array)
	if !ok {
		return append(pages, leaf{r, resources})
	}
	for _, kid := range kids {
		pages = c.leaves(pages, kid, resources, append(above, r))
	}
	return pages
}
