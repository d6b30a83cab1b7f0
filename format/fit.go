package format

import (
	"cmp"
	"slices"
)

const (
	columnGap = 2
	// A column is dropped rather than have another one shrink below comfortableWidth.
	comfortableWidth = 18
	// Below leastWidth a name says nothing, and a wrapped line is the smaller evil.
	leastWidth = 10
)

// fit gives up as little as will make the table fit: columns of dashes, long headers, the middle of long names,
// then whole columns. A table that cannot fit keeps its names whole.
func (g *grid) fit(width int, mayDrop bool) {
	g.measure()
	if mayDrop && g.rows > 0 || width > 0 && g.widthAt(0) > width {
		g.columns = slices.DeleteFunc(g.columns, func(c *gridColumn) bool { return c.drop > 0 && !c.filled })
	}
	if width <= 0 || g.widthAt(0) <= width {
		return
	}
	for _, column := range g.columns {
		column.header = cmp.Or(column.short, column.header)
	}
	g.measure()
	for mayDrop && g.widthAt(comfortableWidth) > width {
		mayDrop = g.dropOne()
	}
	if g.widthAt(leastWidth) > width {
		return
	}
	limit := width
	for g.widthAt(limit) > width {
		limit--
	}
	for _, column := range g.columns {
		column.shorten(column.widthAt(limit))
	}
}

func (g *grid) measure() {
	for _, column := range g.columns {
		column.width = max(Width(column.header), len(column.total))
		for _, cell := range column.cells {
			column.width = max(column.width, Width(cell.text))
		}
	}
}

// widthAt is the table's width if the columns that may shrink are held to limit; 0 is no limit.
func (g *grid) widthAt(limit int) int {
	width := -columnGap
	for _, column := range g.columns {
		width += column.widthAt(limit) + columnGap
	}
	return width
}

func (c *gridColumn) widthAt(limit int) int {
	if !c.shrink || limit == 0 {
		return c.width
	}
	return min(c.width, max(limit, Width(c.header)))
}

// dropOne removes the column that matters least; among equals, the last.
func (g *grid) dropOne() bool {
	victim, rank := -1, 1
	for i, column := range g.columns {
		if column.drop >= rank {
			victim, rank = i, column.drop
		}
	}
	if victim >= 0 {
		g.columns = slices.Delete(g.columns, victim, victim+1)
	}
	return victim >= 0
}

// shorten cuts the cells as near their middle as keeps the most of them apart.
func (c *gridColumn) shorten(width int) {
	if width >= c.width {
		return
	}
	long := map[string]bool{}
	for _, cell := range c.cells {
		if Width(cell.text) > width {
			long[cell.text] = true
		}
	}
	bestHead, bestCount := width/2, 0
	for step := 0; step < width && bestCount < len(long); step++ {
		head := width/2 + step/2 // the middle, then one cell further on each side in turn
		if step%2 == 1 {
			head = width/2 - (step+1)/2
		}
		distinct := map[string]bool{}
		for text := range long {
			distinct[shortenAt(text, width, head)] = true
		}
		if len(distinct) > bestCount {
			bestHead, bestCount = head, len(distinct)
		}
	}
	for i := range c.cells {
		c.cells[i].text = shortenAt(c.cells[i].text, width, bestHead)
	}
	c.width = width
}
