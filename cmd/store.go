package cmd

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"github.com/kgroups/kgroups/export"
	"github.com/kgroups/kgroups/internal/offsets"
)

// storeFlags say where offsets live.
type storeFlags struct {
	address addressFlag
	asOf    agoFlag
}

func (s *storeFlags) add(flags *pflag.FlagSet) {
	flags.Var(&s.address, "store", "where the offsets live: kafka: (the default), group:NAME, a file, log:[DIR], spark:DIR, zk://... or mysql://...")
	s.addAsOf(flags)
}

func (s *storeFlags) addAsOf(flags *pflag.FlagSet) {
	flags.Var(&s.asOf, "as-of", "with the log: store, the offsets that were in force at this time, or this long ago")
}

// openStore opens --store. The caller closes it.
func (a *app) openStore(ctx context.Context, flags *storeFlags) (offsets.Store, error) {
	opener, err := a.opener(flags.asOf, string(flags.address))
	if err != nil {
		return nil, err
	}
	store, err := opener.Open(ctx, string(flags.address))
	return store, addressError(err)
}

// opener prepares to open the given addresses, and no others.
func (a *app) opener(asOf agoFlag, addresses ...string) (export.Opener, error) {
	if !asOf.IsZero() && !slices.ContainsFunc(addresses, export.IsLog) {
		return export.Opener{}, usageErrorf("--as-of needs the log: store, since no other knows the past")
	}
	timeout, err := a.timeout()
	return export.Opener{Cluster: a.cluster, AsOf: asOf.Time, Timeout: timeout, Stdin: a.In, Terminal: a.progressTerminal()}, err
}

// addressError makes a bad address wrong usage.
func addressError(err error) error {
	if errors.Is(err, export.ErrAddress) {
		return exitWith(exitUsage, err)
	}
	return err
}
