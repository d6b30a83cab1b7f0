package format

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
)

const hexDigits = "0123456789abcdef"

// needsEscape reports whether a character can control a terminal, break a line, reorder the text around it,
// or hide in a name.
func needsEscape(r rune) bool {
	return r < 0x20 || 0x7f <= r && r <= 0x9f || r == 0x061c || r == 0x200b || r == 0x200e || r == 0x200f ||
		0x2028 <= r && r <= 0x202e || 0x2066 <= r && r <= 0x2069 || r == 0xfeff
}

// Escape makes untrusted text safe on one line of a terminal. Control characters, bidirectional overrides and
// invalid UTF-8 are written as in Go: \n, \x1b, \u202e.
func Escape(text string) string {
	if printableASCII(text) {
		return text
	}
	return string(appendEscaped(nil, text))
}

// EscapeLines is [Escape] for a message that has line breaks of its own.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}

// roomToEscape is enough for most escaped text. A buffer that grows in steps takes five times the memory of a large record.
func roomToEscape(text string) int { return len(text) + len(text)/4 + 1 }

func appendEscaped(dst []byte, text string) []byte {
	dst = slices.Grow(dst, roomToEscape(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n':
			dst = append(dst, `\n`...)
		case r == '\r':
			dst = append(dst, `\r`...)
		case r == '\t':
			dst = append(dst, `\t`...)
		case size == 1 && (r == utf8.RuneError || needsEscape(r)):
			dst = append(dst, '\\', 'x', hexDigits[text[0]>>4], hexDigits[text[0]&15])
		case needsEscape(r):
			dst = appendCodePoint(dst, r)
		default:
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}

func appendCodePoint(dst []byte, r rune) []byte {
	return append(dst, '\\', 'u', hexDigits[r>>12&15], hexDigits[r>>8&15], hexDigits[r>>4&15], hexDigits[r&15])
}

// Width is the number of terminal cells that escaped text takes.
func Width(text string) int { return displaywidth.String(text) }

// shortenAt fits escaped text into width cells. It keeps up to head cells of the start and fills the rest with the end,
// since names differ most at their ends. A number is kept whole or left out whole.
func shortenAt(text string, width, head int) string {
	left := Width(text)
	if left <= width {
		return text
	}
	if width <= 0 {
		return ""
	}
	graphemes := displaywidth.StringGraphemes(text)
	start, startWidth, end := 0, 0, 0
	for startWidth+1+left > width && graphemes.Next() {
		if start == end && startWidth+graphemes.Width() <= head {
			start += len(graphemes.Value())
			startWidth += graphemes.Width()
		}
		end += len(graphemes.Value())
		left -= graphemes.Width()
	}
	for splitsNumber(text, start) {
		start--
	}
	for splitsNumber(text, end) {
		end++
	}
	return text[:start] + "…" + text[end:]
}

// splitsNumber reports whether a cut before text[at] would leave part of a number, which reads as another number.
// In a sentence, a word that starts with a digit counts as one number, because of "1,234" and "1m33s".
func splitsNumber(text string, at int) bool {
	const digits = "0123456789"
	if at == 0 || at == len(text) || text[at-1] == ' ' || text[at] == ' ' {
		return false
	}
	word := strings.TrimLeft(text[strings.LastIndexByte(text[:at], ' ')+1:], "(-")
	return strings.Trim(text[at-1:at+1], digits) == "" || strings.Contains(text, " ") && strings.IndexAny(word, digits) == 0
}

// ShellQuote joins words into a command that a shell splits into the same words.
func ShellQuote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quoteWord(word)
	}
	return strings.Join(quoted, " ")
}

func quoteWord(word string) string {
	const harmless = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@"
	if word != "" && word[0] != '=' && strings.Trim(word, harmless) == "" {
		return word
	}
	if Escape(word) == word {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// Only $'...' can express a control character without printing it.
	quoted := []byte("$'")
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' || b == '!' {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + "'"
}

// Wrap breaks escaped text between words, so that its lines fit into width cells. Each line that it adds starts
// with indent, in addition to the indentation of the line that it continues. A width of 0 means no limit.
//
// A command that the reader may copy is never broken, even if it is too long. Put it between backticks or double
// quotes. An indented line that starts with "kgroups " also stays whole.
func Wrap(text string, width int, indent string) string {
	if width <= 0 {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		rest := strings.TrimLeft(line, " ")
		if margin := line[:len(line)-len(rest)]; margin == "" || !strings.HasPrefix(rest, "kgroups ") {
			lines[i] = wrapLine(line, width, margin+indent)
		}
	}
	return strings.Join(lines, "\n")
}

func wrapLine(line string, width int, indent string) string {
	var wrapped strings.Builder
	for used := 0; line != ""; {
		rest := strings.TrimLeft(line, " ")
		gap, word := line[:len(line)-len(rest)], rest[:wordLength(rest)]
		line = rest[len(word):]
		if used+len(gap) > Width(indent) && used+len(gap)+Width(word) > width && word != "" {
			wrapped.WriteByte('\n')
			gap, used = indent, 0
		}
		wrapped.WriteString(gap + word)
		used += Width(gap + word)
	}
	return wrapped.String()
}

// wordLength is the number of bytes before the first space that is outside backticks and double quotes.
func wordLength(text string) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ' ':
			return i
		case '`', '"':
			i += 1 + strings.IndexByte(text[i+1:], text[i]) // a quote that is never closed adds 0
		}
	}
	return len(text)
}
