package export

import (
	"context"

	"github.com/kgroups/kgroups/export/logstore"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/offsets"
)

func (o Opener) openLog(ctx context.Context, path string) (_ offsets.Store, err error) {
	source := offsetlog.Source{Terminal: o.Terminal}
	if path != "" {
		source.Paths = []string{path}
	} else if source.Client, err = o.Cluster(ctx); err != nil {
		return nil, err
	}
	return &logstore.Store{Source: source, AsOf: o.AsOf}, nil
}
