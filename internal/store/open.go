package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/kgroups/kgroups/internal/cluster"
	"github.com/kgroups/kgroups/internal/offsetlog"
	"github.com/kgroups/kgroups/internal/store/file"
	"github.com/kgroups/kgroups/internal/store/log"
	"github.com/kgroups/kgroups/internal/store/mm2"
	"github.com/kgroups/kgroups/internal/store/mysql"
	"github.com/kgroups/kgroups/internal/store/spark"
	"github.com/kgroups/kgroups/internal/store/zookeeper"
)

// ErrAddress marks an address that the user typed wrongly.
var ErrAddress = errors.New("bad store address")

// Opener holds what the stores need from the running command.
type Opener struct {
	// Cluster returns the command's client. It is called only for a store that
	// needs the cluster. Closing that store leaves the client open.
	Cluster func(context.Context) (*cluster.Client, error)

	// Connect returns a new client for another cluster. It may be called from several goroutines.
	Connect func(context.Context, Remote) (*cluster.Client, error)

	AsOf     time.Time // for a store with history; zero means now
	Timeout  time.Duration
	Stdin    io.Reader
	Terminal io.Writer // shows the progress of a long read; may be nil
}

// openFunc gets the whole address, and the part after the scheme and colon.
type openFunc func(ctx context.Context, o Opener, address, argument string) (*Store, error)

// Open opens the store at an address. The caller closes it.
func (o Opener) Open(ctx context.Context, address string) (*Store, error) {
	kind, argument := Lookup(address)
	store, err := kind.open(ctx, o, address, argument)
	if err != nil {
		return nil, err
	}
	store.ReadOnlyReason, store.HasHistory, store.Remote = kind.ReadOnlyReason, kind.HasHistory, kind.Remote
	return store, nil
}

func badAddress(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrAddress, err)
}

// sharedClient is the cluster as a store that does not own its connections.
type sharedClient struct{ *cluster.Client }

func (sharedClient) Close() error { return nil }

func openKafka(ctx context.Context, o Opener, _, argument string) (*Store, error) {
	if argument != "" {
		return nil, badAddress(errors.New("write kafka: with nothing after it for the cluster of --bootstrap-server or --context, or kafka://HOST:PORT for another cluster"))
	}
	client, err := o.Cluster(ctx)
	return &Store{Store: sharedClient{client}, Writer: sharedClient{client}, Cluster: client}, err
}

func openGroup(ctx context.Context, o Opener, _, name string) (*Store, error) {
	if name == "" {
		return nil, badAddress(errors.New("write the group's name after the colon, as in group:NAME"))
	}
	store, err := openKafka(ctx, o, "", "")
	if err != nil {
		return nil, err
	}
	return store.OneGroup(name), nil
}

func openLog(ctx context.Context, o Opener, _, path string) (_ *Store, err error) {
	source := offsetlog.Source{Terminal: o.Terminal}
	if path != "" {
		source.Paths = []string{path}
	} else {
		source.Client, err = o.Cluster(ctx)
	}
	return &Store{Store: &log.Store{Source: source, AsOf: o.AsOf}}, err
}

func openCheckpoints(ctx context.Context, o Opener, _, alias string) (*Store, error) {
	if alias == "" {
		return nil, badAddress(errors.New("write MirrorMaker's alias of the source cluster after the colon, as in mm2:ALIAS"))
	}
	client, err := o.Cluster(ctx)
	return &Store{Store: &mm2.Store{Client: client, Alias: alias}, Checkpoints: true}, err
}

func openSpark(_ context.Context, _ Opener, address, _ string) (*Store, error) {
	checkpoint, err := spark.Open(address)
	return &Store{Store: checkpoint}, badAddress(err)
}

func openZooKeeper(_ context.Context, o Opener, address, _ string) (*Store, error) {
	tree, err := zookeeper.Open(address, o.Timeout)
	return &Store{Store: tree, Writer: tree}, badAddress(err)
}

func openMySQL(_ context.Context, o Opener, address, _ string) (*Store, error) {
	table, err := mysql.Open(address, o.Timeout)
	return &Store{Store: table, Writer: table}, badAddress(err)
}

// openFile does not repeat an address in an error if it could be a mistyped
// URL, because that may hold a password.
func openFile(_ context.Context, o Opener, path, _ string) (*Store, error) {
	store, err := OpenFile(path, o.Stdin)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Op == "open" && !errors.Is(err, fs.ErrPermission) {
		hint := "a store is " + List()
		switch scheme, _ := splitScheme(path); {
		case scheme != "" && !strings.ContainsAny(scheme, "0123456789"):
			return nil, badAddress(errors.New("no such kind of store, and no such file; " + hint))
		case strings.ContainsAny(path, "@="):
			return nil, fmt.Errorf("cannot open the file: %w; %s", failed.Err, hint)
		case !strings.ContainsAny(path, `./\`): // This is probably a group's name, or a scheme without its colon.
			meant := "group:" + path
			if kind, _ := Lookup(path + ":"); kind.Prefix != "" {
				meant = kind.Prefix
			}
			return nil, fmt.Errorf("%w; did you mean %q? Otherwise, %s", err, meant, hint)
		}
	}
	return store, err
}

// OpenFile opens a path as a file, even if it looks like another kind of address.
func OpenFile(path string, stdin io.Reader) (*Store, error) {
	contents, err := file.Open(path, stdin)
	if err != nil {
		return nil, err
	}
	return &Store{Store: contents, Plan: contents.TakePlan(), locate: contents.Locate}, nil
}
