package preload

import (
	"regexp"
	"slices"
	"strings"
)

// A prototype is a C function's declaration.
type prototype struct {
	name, result string
	params       []param
}

// A param is a parameter's type, as the text before and after its name.
type param struct{ before, after string }

var (
	// These leave, of a declaration, its result, name and parameters.
	decoration  = regexp.MustCompile(`(?m)^#.*$|"(?:[^"\\]|\\.)*"|\b(?:extern|static|inline|_Noreturn|__extension__|__restrict|restrict)\b`)
	attribute   = regexp.MustCompile(`__(?:attribute|asm)__\s*\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\)`)
	declaration = regexp.MustCompile(`^\s*([\w\s*]+?[\s*])(\w+)\s*\(([^()]*)\)\s*$`)
	parameter   = regexp.MustCompile(`^((?:const )?\w+[\w *]*?[ *])(\w+) ?((?:\[\w*\])*)$`)
)

// parsePrototypes returns the functions that preprocessed C declares or defines, by name.
func parsePrototypes(text string) map[string]prototype {
	text = attribute.ReplaceAllString(decoration.ReplaceAllString(text, ""), "")
	prototypes := map[string]prototype{}
	for statement := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ';' || r == '{' || r == '}' }) {
		m := declaration.FindStringSubmatch(statement)
		if m == nil || slices.Contains([]string{"typedef", "return", "else"}, strings.Fields(m[1] + " .")[0]) {
			continue
		}
		p := prototype{name: m[2], result: strings.Join(strings.Fields(m[1]), " ")}
		for text := range strings.SplitSeq(m[3], ",") {
			if text = strings.Join(strings.Fields(text), " "); text != "void" && text != "" {
				p.params = append(p.params, parseParam(text))
			}
		}
		prototypes[p.name] = p
	}
	return prototypes
}

func parseParam(text string) param {
	if m := parameter.FindStringSubmatch(text); m != nil && m[1] != "const " {
		return param{m[1], m[3]}
	}
	return param{before: text + " "} // it has no name
}

// is reports whether p has a type, written without spaces or const. An array counts as a pointer.
func (p param) is(typ string) bool {
	own := strings.NewReplacer("const ", "", " ", "").Replace(p.before)
	if p.after != "" {
		own += "*"
	}
	return own == typ
}

func (p param) pointer() bool { return p.after != "" || strings.Contains(p.before, "*") }

// find returns the index of the first parameter of a type, or -1.
func (p prototype) find(typ string) int {
	return slices.IndexFunc(p.params, func(p param) bool { return p.is(typ) })
}
