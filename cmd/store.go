package cmd

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/kgroups/kgroups/export"
	"github.com/kgroups/kgroups/internal/offsets"
	"github.com/kgroups/kgroups/internal/timespec"
)

// storeFlags say where offsets live.
type storeFlags struct {
	address addressFlag
	asOf    instantFlag
}

func (s *storeFlags) add(flags *pflag.FlagSet) {
	flags.Var(&s.address, "store", "where the offsets live: kafka: (the default), group:NAME, a file, log:[DIR], spark:DIR, zk://... or mysql://...")
	s.addAsOf(flags)
}

func (s *storeFlags) addAsOf(flags *pflag.FlagSet) {
	flags.Var(&s.asOf, "as-of", "with the log: store, the offsets that were in force at this time")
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
func (a *app) opener(asOf instantFlag, addresses ...string) (export.Opener, error) {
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

// addressFlag refuses the empty word that an unset shell variable leaves, which
// would otherwise mean the cluster.
type addressFlag string

func (f *addressFlag) String() string { return string(*f) }
func (f *addressFlag) Type() string   { return "address" }

func (f *addressFlag) Set(text string) error {
	if text == "" {
		return errors.New("it is empty")
	}
	*f = addressFlag(text)
	return nil
}

// instantFlag is a time; it is zero until it is set.
type instantFlag struct{ time.Time }

func (f *instantFlag) Type() string { return "time" }

func (f *instantFlag) String() string {
	if f.IsZero() {
		return ""
	}
	return f.Format(time.RFC3339Nano)
}

func (f *instantFlag) Set(text string) (err error) {
	f.Time, err = timespec.ParseInstant(text, time.Local)
	return err
}

// durationFlag also takes days and ISO 8601.
type durationFlag struct{ time.Duration }

func (f *durationFlag) Type() string { return "duration" }

func (f *durationFlag) String() string {
	if f.Duration == 0 {
		return ""
	}
	return f.Duration.String()
}

func (f *durationFlag) Set(text string) (err error) {
	f.Duration, err = timespec.ParseDuration(text)
	return err
}
