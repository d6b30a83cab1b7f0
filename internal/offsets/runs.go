package offsets

import "iter"

// Runs yields each stretch of items that have the same key, such as the sorted
// rows of one topic.
func Runs[T any](items []T, key func(*T) string) iter.Seq2[string, []T] {
	return func(yield func(string, []T) bool) {
		for rest := items; len(rest) > 0; {
			name, count := key(&rest[0]), 1
			for count < len(rest) && key(&rest[count]) == name {
				count++
			}
			if !yield(name, rest[:count]) {
				return
			}
			rest = rest[count:]
		}
	}
}
