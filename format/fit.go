package format

import (
	"cmp"
	"slices"
)

const (
	columnGap = 2
	// A column is dropped before the text of another one is shortened below readableWidth.
	readableWidth = 18
	// A name shorter than minimumWidth is useless, so it is better to let the terminal wrap the line.
	minimumWidth = 10
)

// fit makes the table fit into width cells. It first removes empty columns and uses short headers. Then it shortens
// long text and drops columns. The primary name, which is usually the group, may take half of the width, and
// is shortened further only when nothing else helps. A table that cannot fit keeps its text whole, up to maxAlignedCell.
func (g *grid) fit(width int, mayDrop bool) {
	g.measure()
	if mayDrop && g.rows > 0 || width > 0 && g.width() > width {
		g.columns = slices.DeleteFunc(g.columns, func(c *gridColumn) bool { return c.drop > 0 && !c.filled })
	}
	if width <= 0 || g.width() <= width {
		g.shortenVeryLongCells()
		return
	}
	for _, column := range g.columns {
		column.header = cmp.Or(column.short, column.header)
	}
	g.measure()
	var name *gridColumn
	for _, column := range g.columns {
		if column.primary || name == nil && column.shrink && column.drop == 0 {
			name = column
		}
	}
	fits := func(nameLimit, limit int) bool {
		for _, column := range g.columns {
			if column.limit = limit; column == name {
				column.limit = max(nameLimit, limit)
			}
		}
		return g.width() <= width
	}
	for mayDrop && !fits(width/2, readableWidth) {
		mayDrop = g.dropOne()
	}
	if !fits(minimumWidth, minimumWidth) {
		g.shortenVeryLongCells()
		return
	}
	for nameLimit, limit := width/2, width; !fits(nameLimit, limit); {
		if limit > min(readableWidth, nameLimit) {
			limit--
		} else {
			nameLimit--
		}
	}
	for _, column := range g.columns {
		column.shorten(column.limitedWidth())
	}
}

func (g *grid) shortenVeryLongCells() {
	for _, column := range g.columns {
		for i := 0; column.width > maxAlignedCell && i < len(column.cells); i++ {
			column.cells[i].text = shortenAt(column.cells[i].text, maxAlignedCell, maxAlignedCell/2)
		}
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

func (g *grid) width() int {
	width := -columnGap
	for _, column := range g.columns {
		width += column.limitedWidth() + columnGap
	}
	return width
}

func (c *gridColumn) limitedWidth() int {
	if !c.shrink || c.limit == 0 {
		return c.width
	}
	return min(c.width, max(c.limit, Width(c.header)))
}

// dropOne removes the column with the highest Drop. If several have it, it removes the last.
func (g *grid) dropOne() bool {
	chosen, rank := -1, 1
	for i, column := range g.columns {
		if column.drop >= rank {
			chosen, rank = i, column.drop
		}
	}
	if chosen >= 0 {
		g.columns = slices.Delete(g.columns, chosen, chosen+1)
	}
	return chosen >= 0
}

// shorten cuts the cells near their middle, at the place where most of them still differ from each other.
func (c *gridColumn) shorten(width int) {
	if width >= c.width {
		return
	}
	long := map[string]bool{}
	for _, cell := range c.cells {
		if Width(cell.text) > width {
			long[shortenAt(cell.text, 2*width+1, width)] = true // Only its two ends can be shown.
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
