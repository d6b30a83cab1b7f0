package format

// traits say which formats must take care over a byte. Nearly all names are free of them, and are copied as they are.
type traits uint8

const (
	jsonSyntax traits = 1 << iota
	csvSyntax         // with the separators of other locales
	markup
)

var traitsOf = [256]traits{
	'\t': csvSyntax, '\n': csvSyntax, '\r': csvSyntax, ',': csvSyntax, ';': csvSyntax,
	'"': csvSyntax | jsonSyntax, '\\': jsonSyntax | markup,
	'|': markup, '`': markup, '*': markup, '_': markup, '[': markup, ']': markup,
	'<': markup, '>': markup, '&': markup, '~': markup, '$': markup,
}

// holds reports whether any byte of text has one of the traits.
func holds(text string, wanted traits) bool {
	var found traits
	for ; len(text) >= 4; text = text[4:] {
		found |= traitsOf[text[0]] | traitsOf[text[1]] | traitsOf[text[2]] | traitsOf[text[3]]
	}
	for i := range len(text) {
		found |= traitsOf[text[i]]
	}
	return found&wanted != 0
}

// printableASCII looks at eight bytes at a time, since every cell of a table passes through here twice.
func printableASCII(text string) bool {
	const ones = 0x0101010101010101
	if len(text) < 8 {
		for i := range len(text) {
			if text[i] < ' ' || text[i] > '~' {
				return false
			}
		}
		return true
	}
	// A byte gets its top bit set if it is below the space, is DEL, or has that bit already.
	outside := func(word uint64) uint64 { return (word - ' '*ones) | (word + ones) | word }
	found := outside(firstWord(text[len(text)-8:]))
	for ; len(text) > 8; text = text[8:] {
		found |= outside(firstWord(text))
	}
	return found&(0x80*ones) == 0
}

// firstWord compiles to a single load.
func firstWord(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
