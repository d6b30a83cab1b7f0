package offsetlog

import "testing"

func TestWhichCommitsMayBeSkips(t *testing.T) {
	for name, test := range map[string]struct {
		event Event
		want  bool
	}{
		"a group that never had members": {Event{Members: -1, Commits: 1, From: 5, To: 9}, true},
		"merged with the first commit":   {Event{Members: -1, Commits: 2, From: -1, To: 9}, true},
		"only the first commit":          {Event{Members: -1, Commits: 1, From: -1, To: 9}, false},
		"the same offset again":          {Event{Members: 0, Commits: 1, From: 9, To: 9}, false},
		"a member's commit":              {Event{Members: 1, Commits: 1, From: 5, To: 9}, false},
	} {
		if test.event.Kind = CommitEvent; mayBeSkip(&test.event) != test.want {
			t.Errorf("%s: want %v", name, test.want)
		}
	}
}
