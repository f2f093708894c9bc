package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// declarations is what the templates are given.
type declarations struct {
	Kernels []string
	// Structs has the kernels' arguments, each after the structs that it holds.
	Structs []structure
	Enums   []enum

	types map[string]ast.Expr
}

type structure struct {
	Name    string
	Members []member
}

// member is a member of a C struct, and the Go expression that gives it from the arguments a.
type member struct {
	Name, Declaration, Value string
	// Go is the same without cgo, in a Go struct that is laid out like the C one.
	Go plain
}

type plain struct{ Type, Value string }

type enum struct {
	Name   string
	Values []string
}

var scalars = map[string]string{
	"int": "ptrdiff_t", "bool": "bool", "float32": "float", "byte": "uint8_t", "uint8": "uint8_t", "int8": "int8_t",
	"int16": "int16_t", "int32": "int32_t", "uint32": "uint32_t", "int64": "int64_t",
}

func parse(folder string) (*declarations, error) {
	paths, err := filepath.Glob(filepath.Join(folder, "*.go"))
	if err != nil {
		return nil, err
	}
	d := &declarations{types: map[string]ast.Expr{}}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for _, declaration := range file.Decls {
			d.note(declaration)
		}
	}
	for _, name := range d.Kernels {
		if err := d.addStruct(name); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *declarations) note(declaration ast.Decl) {
	switch n := declaration.(type) {
	case *ast.FuncDecl:
		params := n.Type.Params.List
		if n.Recv != nil && len(params) == 1 && types.ExprString(params[0].Type) == n.Name.Name {
			d.Kernels = append(d.Kernels, n.Name.Name)
		}
	case *ast.GenDecl:
		for _, spec := range n.Specs {
			if named, ok := spec.(*ast.TypeSpec); ok {
				d.types[named.Name.Name] = named.Type
			}
		}
		if n.Tok == token.CONST {
			d.noteEnum(n.Specs)
		}
	}
}

// noteEnum takes constants that count from 0 in a type of their own. The last is their number.
func (d *declarations) noteEnum(specs []ast.Spec) {
	first := specs[0].(*ast.ValueSpec)
	if first.Type == nil || types.ExprString(first.Values[0]) != "iota" {
		return
	}
	e := enum{Name: types.ExprString(first.Type)}
	for _, spec := range specs[:len(specs)-1] {
		e.Values = append(e.Values, spec.(*ast.ValueSpec).Names[0].Name)
	}
	d.Enums = append(d.Enums, e)
}

func (d *declarations) addStruct(name string) error {
	if slices.ContainsFunc(d.Structs, func(s structure) bool { return s.Name == name }) {
		return nil
	}
	declared, ok := d.types[name].(*ast.StructType)
	if !ok {
		return fmt.Errorf("%s has no counterpart in C", name)
	}
	s := structure{Name: name}
	for _, field := range declared.Fields.List {
		names, options := field.Names, ""
		if names == nil {
			names = []*ast.Ident{ast.NewIdent(types.ExprString(field.Type))}
		}
		if field.Tag != nil {
			options = reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("c")
		}
		for _, fieldName := range names {
			members, err := d.members(fieldName.Name, field.Type, options)
			if err != nil {
				return fmt.Errorf("%s.%s: %w", name, fieldName, err)
			}
			s.Members = append(s.Members, members...)
		}
	}
	d.Structs = append(d.Structs, s)
	return nil
}

// members returns what stands in C for one field.
func (d *declarations) members(field string, goType ast.Expr, options string) ([]member, error) {
	name, value := snake(field), "a."+field
	list, isList := goType.(*ast.ArrayType)
	if isList {
		goType = list.Elt
	}
	typeName := types.ExprString(goType)
	element, converted := typeName, value
	if underlying, ok := d.types[typeName].(*ast.Ident); ok {
		element, converted = underlying.Name, underlying.Name+"("+value+")"
	}
	scalar := scalars[element]
	switch {
	case !isList && scalar == "":
		value = "c" + typeName + "(&" + value + ")"
		nested := member{name, "struct thole_" + snake(typeName) + " " + name, value, plain{"thole" + typeName, value}}
		return []member{nested}, d.addStruct(typeName)
	case scalar == "":
		return nil, fmt.Errorf("a list of %s has no counterpart in C", typeName)
	case !isList:
		return []member{{name, scalar + " " + name, "C." + scalar + "(" + value + ")", plain{element, converted}}}, nil
	case list.Len != nil:
		size := "[" + types.ExprString(list.Len) + "]"
		return []member{{name, scalar + " " + name + size, "*first[" + size + "C." + scalar + "](" + value + "[:])", plain{size + element, value}}}, nil
	}
	members := []member{{name, scalar + " *" + name, "first[C." + scalar + "](" + value + ")", plain{"*" + element, "first(" + value + ")"}}}
	if !strings.HasPrefix(field, "Dst") && options != "out" {
		members[0].Declaration = "const " + members[0].Declaration
	}
	if options == "len" {
		length := "len(" + value + ")"
		members = append(members, member{name + "_len", "ptrdiff_t " + name + "_len", "C.ptrdiff_t(" + length + ")", plain{"int", length}})
	}
	return members, nil
}

var (
	oneWord    = strings.NewReplacer("ReLU", "Relu", "YCbCr", "Ycbcr")
	wordStart  = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	acronymEnd = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)
)

func snake(name string) string {
	name = wordStart.ReplaceAllString(oneWord.Replace(name), "${1}_$2")
	return strings.ToLower(acronymEnd.ReplaceAllString(name, "${1}_$2"))
}

func constantName(name string) string { return "THOLE_" + strings.ToUpper(snake(name)) }
