package completions

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"pgregory.net/rapid"
)

func variables(name string) string { return map[string]string{"B": "k1:9092"}[name] }

func TestSplit(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	t.Setenv("USERPROFILE", "/home/u")
	t.Setenv("BROKER", "k2")
	for _, c := range []struct {
		shell Shell
		line  string
		want  string
	}{
		{Bash, "", ""},
		{Bash, "kgroups  describe ", "kgroups|describe|"},
		{Bash, `k a\ b 'c d'"e\"\f" '' 'open `, `k|a b|c de"\f||open `},
		{Bash, `k -b $B "${B}x" '$B' \$B $ ${B $UNSET.`, `k|-b|k1:9092|k1:9092x|$B|$B|$|${B|.`},
		{Bash, "k ~/f a~/ \\\n $(id)", "k|/home/u/f|a~/|$(id)"},
		{Bash, "A=1 B=2 k x=y >out 2> err <in z", "k|x=y|z"},
		{Zsh, `k 'a\'`, `k|a\`},
		{Fish, `k 'a\'b\\c\d'`, `k|a'b\c\d`},
		{PowerShell, "k C:\\a` b 'it''s' \"`\"$B\" $env:BROKER", `k|C:\a b|it's|"k1:9092|k2`},
	} {
		if got := strings.Join(Split(c.shell, c.line, variables).Words, "|"); got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.shell, c.line, got, c.want)
		}
	}
}

func FuzzSplit(f *testing.F) {
	f.Add("k 'a\\' \"${B\" `x >y $env:", "a$(b) 'c' ‘d’")
	f.Fuzz(func(t *testing.T, text, name string) {
		for _, shell := range Shells() {
			answer := ReadAnswer(Split(shell, text, variables), ":0\n")
			if err := answer.Write(&strings.Builder{}, Request{Shell: shell}); err != nil {
				t.Fatal(err)
			}
		}
		if _, ok := Offer(name, ""); ok {
			checkBashReadsBack(t, name)
		}
	})
}

func checkBashReadsBack(t rapid.TB, name string) {
	for _, quote := range []byte{0, '\'', '"'} {
		mark := strings.Trim(string(quote), "\x00")
		line := "k " + mark + quoteBash(name, quote) + mark
		if got := Split(Bash, line, variables).Words; !slices.Equal(got, []string{"k", name}) {
			t.Fatalf("%q became %s, which reads as %q", name, line, got)
		}
	}
}

func TestQuotedNamesReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringOfN(rapid.SampledFrom([]rune("aB注 '\"\\$`!~/<>{}()#@,;=-.")), 1, 10, -1).Draw(t, "name")
		checkBashReadsBack(t, name)
		if got := Split(PowerShell, "k "+quotePowerShell(name), variables).Words; !slices.Equal(got, []string{"k", name}) {
			t.Fatalf("PowerShell reads %q as %q", name, got)
		}
	})
}

func TestAnswers(t *testing.T) {
	const printed = "a b\tfirst\na;c\nz\n:36\n"
	for _, c := range []struct {
		line, printed string
		request       Request
		want          string
	}{
		{"k a", printed, Request{Shell: Bash, Word: "a"}, "words\na\\ b\na\\;c\n"},
		{`k a\`, printed, Request{Shell: Bash, Word: `a\`}, "words\na\\ b\na\\;c\n"},
		{"k --group=a", printed, Request{Shell: Bash, Word: "a", Listing: true}, "words\na b  -- first\na;c\n"},
		{"k a", printed, Request{Shell: Zsh}, "words\na b\ta b  -- first\na;c\ta;c\n"},
		{"k --group=a", printed, Request{Shell: Fish}, "words\n--group=a b\tfirst\n--group=a;c\n"},
		{"k ", "it’s\n:4\n", Request{Shell: PowerShell}, "words\n'it’’s'\tit’s\tit’s\n"},
		{"k > a", printed, Request{Shell: Fish}, "files\n"},
		{"k ", ":16\n", Request{Shell: Fish}, "folders\n"},
		{"k ", "", Request{Shell: Fish}, "words\n"},
	} {
		var got strings.Builder
		answer := ReadAnswer(Split(c.request.Shell, c.line, variables), c.printed)
		if err := answer.Write(&got, c.request); err != nil || got.String() != c.want {
			t.Errorf("%s %q: got %q (%v), want %q", c.request.Shell, c.line, got.String(), err, c.want)
		}
	}
}

func TestNamesThatCannotBeTypedAreLeftOut(t *testing.T) {
	got := Names([]string{"ok", "given", "tab\there", "two\nlines", "\x1b[2J", " padded", "", "\xff"}, "", []string{"given"})
	if !slices.Equal(got, []cobra.Completion{"ok"}) {
		t.Errorf("got %q", got)
	}
}
