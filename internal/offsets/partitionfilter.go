package offsets

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// MaxFilterPartitions limits the partitions that --topic flags may list,
// so that a mistyped range is refused instead of filling memory.
const MaxFilterPartitions = 1_000_000

// PartitionFilter is the partitions that --topic flags select: for each topic, its sorted
// partition numbers, or nil for the whole topic.
type PartitionFilter map[string][]int32

// ParsePartitionFilter reads values of the form T or T:0,1,4-7.
func ParsePartitionFilter(specs []string) (PartitionFilter, error) {
	filter := PartitionFilter{}
	room := MaxFilterPartitions
	for _, spec := range specs {
		topic, list, hasList := strings.Cut(spec, ":")
		topic = strings.TrimSpace(topic)
		switch {
		case topic == "":
			return nil, fmt.Errorf("--topic %q has no topic name", spec)
		case strings.Contains(topic, ","):
			return nil, fmt.Errorf("--topic %q: a topic name has no commas; repeat --topic for each topic", spec)
		case !hasList:
			filter[topic] = nil
			continue
		}
		partitions, err := parsePartitions(list, room)
		if err != nil {
			return nil, fmt.Errorf("--topic %q: %w", spec, err)
		}
		room -= len(partitions)
		if earlier, seen := filter[topic]; !seen || earlier != nil {
			filter[topic] = append(earlier, partitions...)
		}
	}
	for topic, partitions := range filter {
		filter[topic] = sortedDistinct(partitions)
	}
	return filter, nil
}

func parsePartitions(list string, room int) ([]int32, error) {
	var partitions []int32
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 31)
		last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, 31)
		switch {
		case errors.Join(firstErr, lastErr) != nil:
			return nil, fmt.Errorf("%q is not a partition number or a range; write TOPIC:0,1,4-7", item)
		case last < first:
			return nil, fmt.Errorf("the range %s runs backwards", item)
		case last-first >= uint64(room-len(partitions)):
			return nil, fmt.Errorf("more than %d partitions; to choose all partitions, give only the topic name", MaxFilterPartitions)
		}
		for partition := first; partition <= last; partition++ {
			partitions = append(partitions, int32(partition))
		}
	}
	return partitions, nil
}

// Includes reports whether a partition passes the filter. An empty filter
// includes every partition.
func (f PartitionFilter) Includes(tp TopicPartition) bool {
	if len(f) == 0 {
		return true
	}
	partitions, selected := f[tp.Topic]
	if !selected || partitions == nil {
		return selected
	}
	_, found := slices.BinarySearch(partitions, tp.Partition)
	return found
}

// Topics returns the selected topics, sorted.
func (f PartitionFilter) Topics() []string { return slices.Sorted(maps.Keys(f)) }

// PartitionSet gathers distinct partitions into a PartitionFilter. It is quickest when
// they come topic by topic. The zero value is ready to use.
type PartitionSet struct {
	topics    map[string]*[]int32
	lastTopic string
	last      *[]int32
}

// Add puts one partition in the set.
func (s *PartitionSet) Add(tp TopicPartition) {
	if s.last == nil || tp.Topic != s.lastTopic {
		if s.topics == nil {
			s.topics = map[string]*[]int32{}
		}
		if s.topics[tp.Topic] == nil {
			s.topics[tp.Topic] = new([]int32)
		}
		s.lastTopic, s.last = tp.Topic, s.topics[tp.Topic]
	}
	numbers := *s.last
	// Usually all partitions of a topic are used, so a number that was added before is at its own index.
	if uint(tp.Partition) < uint(len(numbers)) && numbers[tp.Partition] == tp.Partition {
		return
	}
	if len(numbers) == cap(numbers) {
		numbers = sortedDistinct(numbers)
		numbers = slices.Grow(numbers, len(numbers))
	}
	*s.last = append(numbers, tp.Partition)
}

func sortedDistinct(numbers []int32) []int32 {
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// Filter returns the partitions that were added.
func (s *PartitionSet) Filter() PartitionFilter {
	filter := make(PartitionFilter, len(s.topics))
	for topic, numbers := range s.topics {
		filter[topic] = sortedDistinct(slices.Clone(*numbers))
	}
	return filter
}

// Ranges gathers partition numbers, which must come in rising order.
type Ranges []struct{ first, last int32 }

// Add takes in the numbers from first to last, which are none if last is lower.
func (r *Ranges) Add(first, last int32) {
	switch n := len(*r) - 1; {
	case last < first:
	case n >= 0 && (*r)[n].last+1 == first:
		(*r)[n].last = last
	default:
		*r = append(*r, Ranges{{first, last}}...)
	}
}

// String gives the spelling that --topic takes after the colon: 0,4-7.
func (r Ranges) String() string {
	texts := make([]string, len(r))
	for i, numbers := range r {
		texts[i] = strconv.Itoa(int(numbers.first))
		if numbers.last > numbers.first {
			texts[i] += "-" + strconv.Itoa(int(numbers.last))
		}
	}
	return strings.Join(texts, ",")
}
