package cluster

import "slices"

func mapSlice[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func indexesOf[T any](items []T) []int {
	indexes := make([]int, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func split[T any](items []T, first func(T) bool) (matching, others []T) {
	return filter(items, first), filter(items, func(item T) bool { return !first(item) })
}
