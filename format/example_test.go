package format_test

import (
	"os"

	"github.com/kgroups/kgroups/format"
)

func ExampleWrite() {
	type row struct {
		topic string
		lag   int64
	}
	columns := []format.Column[row]{
		{Header: "TOPIC", Key: "topic", MinWidth: 10, Value: func(r *row) format.Value { return format.Text(r.topic) }},
		{Header: "LAG", Key: "lag", Total: true, Value: func(r *row) format.Value { return format.IntOrNull(r.lag) }},
	}
	rows := []row{{"orders", 12000}, {"注文", 5}, {"=a|b", -1}}
	for _, kind := range []format.Kind{format.Table, format.Plain, format.JSON, format.JSONL, format.CSV, format.Markdown} {
		_ = format.Write(format.Output{W: os.Stdout, Kind: kind, Terminal: true, Width: 80}, "partitions", columns, rows)
	}
	// Output:
	// TOPIC      LAG
	// ──────  ──────
	// orders  12,000
	// 注文         5
	// =a|b         -
	// ──────  ──────
	// TOTAL   12,005
	// TOPIC      LAG
	// orders     12000
	// 注文       5
	// =a|b       -
	// {"partitions":[
	//   {"topic":"orders","lag":12000},
	//   {"topic":"注文","lag":5},
	//   {"topic":"=a|b","lag":null}
	// ]}
	// {"topic":"orders","lag":12000}
	// {"topic":"注文","lag":5}
	// {"topic":"=a|b","lag":null}
	// topic,lag
	// orders,12000
	// 注文,5
	// '=a|b,
	// | TOPIC  |   LAG |
	// |:-------|------:|
	// | orders | 12000 |
	// | 注文   |     5 |
	// | =a\|b  |     - |
}
