package cmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"

	"github.com/kgroups/kgroups/internal/cluster"
)

// connection finds the cluster in the flags, the variables and the config file.
type connection struct {
	flags    *pflag.FlagSet
	settings *viper.Viper
	client   *cluster.Client

	// demoSeeds, if set, replace every other way to name a cluster.
	demoSeeds []string
}

func (c *connection) addConnectionFlags(flags *pflag.FlagSet) {
	c.flags = flags
	flags.StringP("bootstrap-server", "b", "", "the cluster's `addresses`: host:port[,host:port...]")
	flags.String("timeout", "30s", "how long to wait for an answer: a `duration`, or milliseconds")
	flags.String("config", "", "the config `file` (default $XDG_CONFIG_HOME/kgroups/config.yaml)")
	flags.Bool("debug", false, "log each request, with its broker and time, on stderr")
}

// loadSettings layers the flags over KGROUPS_* variables over the config file.
func (c *connection) loadSettings() (*viper.Viper, error) {
	if c.settings != nil {
		return c.settings, nil
	}
	settings := viper.New()
	settings.SetEnvPrefix("KGROUPS")
	settings.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	settings.AutomaticEnv()
	if err := settings.BindPFlags(c.flags); err != nil {
		return nil, err
	}
	path, required := settings.GetString("config"), true
	if dir, err := os.UserConfigDir(); path == "" && err == nil {
		path, required = filepath.Join(dir, "kgroups", "config.yaml"), false
	}
	if path != "" {
		settings.SetConfigFile(path)
		settings.SetConfigType("yaml")
		if err := settings.ReadInConfig(); err != nil && (required || !errors.Is(err, fs.ErrNotExist)) {
			return nil, fmt.Errorf("config file %s: %w", path, err)
		}
	}
	c.settings = settings
	return settings, nil
}

// timeout is --timeout.
func (c *connection) timeout() (time.Duration, error) {
	settings, err := c.loadSettings()
	if err != nil {
		return 0, err
	}
	text := settings.GetString("timeout")
	if _, err := strconv.Atoi(text); err == nil {
		text += "ms"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, usageErrorf("--timeout %q: give milliseconds or a duration above zero, such as 5000 or 5s", settings.GetString("timeout"))
	}
	return timeout, nil
}

// withTimeout limits a whole read to --timeout.
func (c *connection) withTimeout(ctx context.Context) (context.Context, context.CancelFunc, error) {
	timeout, err := c.timeout()
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := cluster.WithTimeout(ctx, timeout)
	return ctx, cancel, nil
}

// cluster returns the run's one client, and starts to connect on the first call.
func (a *app) cluster(ctx context.Context) (*cluster.Client, error) {
	if a.client != nil {
		return a.client, nil
	}
	timeout, err := a.timeout()
	if err != nil {
		return nil, err
	}
	config := cluster.Config{Seeds: a.demoSeeds, Timeout: timeout, ClientID: "kgroups-" + buildVersion().Version}
	if a.settings.GetBool("debug") {
		config.Debug = a.Err
	}
	if a.demoSeeds != nil && a.flags.Changed("bootstrap-server") {
		return nil, usageErrorf("the demo runs on its own cluster; drop --bootstrap-server, or drop \"demo\"")
	}
	if a.demoSeeds == nil {
		if config.Seeds, err = parseSeeds(a.settings.GetString("bootstrap-server")); err != nil {
			return nil, err
		}
	}
	a.client = cluster.New(ctx, config)
	return a.client, nil
}

func (c *connection) disconnect() {
	if c.client != nil {
		_ = c.client.Close() // It only drops connections.
	}
}

func parseSeeds(list string) ([]string, error) {
	var seeds []string
	for _, seed := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if _, address, hasScheme := strings.Cut(seed, "://"); hasScheme {
			seed = address
		}
		if _, _, err := net.SplitHostPort(seed); err != nil {
			seed = net.JoinHostPort(strings.Trim(seed, "[]"), "9092")
		}
		seeds = append(seeds, seed)
	}
	if len(seeds) == 0 {
		return nil, usageErrorf("no cluster was named; use --bootstrap-server HOST:PORT, or try `kgroups demo`")
	}
	return seeds, nil
}
