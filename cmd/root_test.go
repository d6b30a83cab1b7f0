package cmd

import "testing"

func TestEachCommandIsListedUnderItsOwnName(t *testing.T) {
	t.Parallel()
	for _, s := range new(app).sections() {
		for _, sub := range s.commands {
			if name := sub.build().Name(); name != sub.name {
				t.Errorf("%q builds the command %q", sub.name, name)
			}
		}
	}
}
