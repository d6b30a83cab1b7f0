package offsets

import "unicode/utf16"

// LogPartition is the partition of the offsets log that holds a group. Kafka
// takes Java's hash of the name, over UTF-16 code units.
func LogPartition(group string, partitions int32) int32 {
	var hash int32
	for _, unit := range utf16.Encode([]rune(group)) {
		hash = 31*hash + int32(unit)
	}
	// The lowest int32 has no opposite, and counts as 0.
	return max(max(hash, -hash), 0) % partitions
}
