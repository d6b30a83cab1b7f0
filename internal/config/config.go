// Package config reads and writes the config file, which holds named clusters,
// and decides which cluster and which login a command line means.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/kgroups/kgroups/internal/auth"
)

const (
	version     = 1
	maxFileSize = 1 << 20 // thousands of contexts
)

// File is the config file. It is parsed here and not by Viper, which would
// take the contexts Dev and dev for one, and split eu.prod at the dot.
type File struct {
	Version  int                `yaml:"version"`
	Current  string             `yaml:"current-context"`
	Contexts map[string]Context `yaml:"contexts"`

	Address   string `yaml:"bootstrap-server"`
	Timeout   string `yaml:"timeout"`
	BackupDir string `yaml:"backup-dir"`
	Debug     bool   `yaml:"debug"`
}

// Context is a named cluster with its login.
type Context struct {
	Address  string        `yaml:"bootstrap-server,omitempty"`
	ReadOnly bool          `yaml:"read-only,omitempty"`
	Login    auth.Settings `yaml:",inline"`
}

// DefaultPath is empty when there is no home folder.
func DefaultPath() string {
	folder := os.Getenv("XDG_CONFIG_HOME")
	if folder == "" && runtime.GOOS == "windows" {
		folder = os.Getenv("AppData")
	}
	if !filepath.IsAbs(folder) {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		folder = filepath.Join(home, ".config")
	}
	return filepath.Join(folder, "kgroups", "config.yaml")
}

// Load reads the file. The error for a missing one matches fs.ErrNotExist.
func Load(path string) (*File, error) {
	_, file, err := read(path)
	if err != nil {
		return nil, err
	}
	folder := filepath.Dir(path)
	file.BackupDir = anchor(file.BackupDir, folder)
	for name, context := range file.Contexts {
		file.Contexts[name] = context.From(folder)
	}
	return file, nil
}

func read(path string) (text string, file *File, err error) {
	opened, err := os.Open(path)
	if err != nil {
		return "", nil, fmt.Errorf("config file: %w", err)
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, maxFileSize+1))
	if err == nil {
		file, err = parse(string(data))
	}
	if err != nil {
		return "", nil, fmt.Errorf("config file %s: %w", path, err)
	}
	return string(data), file, nil
}

// parse refuses unknown keys: a misspelt read-only or tls must not pass in silence.
func parse(text string) (*File, error) {
	if len(text) > maxFileSize {
		return nil, errors.New("it is over the limit of 1 MiB; is it the right file?")
	}
	var file File
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(&file)
	switch {
	case file.Version > version:
		return nil, fmt.Errorf("it has version %d, and this kgroups reads up to %d; upgrade kgroups", file.Version, version)
	case errors.Is(err, io.EOF):
		return &file, nil
	case err != nil:
		return nil, reword(err)
	}
	var rest any
	if err := decoder.Decode(&rest); rest != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("it holds a second document; remove the --- line")
	}
	return &file, nil
}

// reword drops Go's type names, and the values that the library quotes, since one may be a secret.
func reword(err error) error {
	mismatch, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		problem, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "yaml: "), " '")
		return fmt.Errorf("it is not valid YAML: %s", problem)
	}
	line, problem, _ := strings.Cut(mismatch.Errors[0], ": ")
	if field, _, unknown := strings.Cut(strings.TrimPrefix(problem, "field "), " not found in type"); unknown {
		field, _, _ = strings.Cut(field, "=")
		if field == "password" {
			return fmt.Errorf("%s: the file holds no passwords; use password-file or password-env", line)
		}
		return fmt.Errorf("%s: unknown key %q; check its spelling and indentation (keys are named like the flags)", line, field)
	}
	if strings.HasPrefix(problem, "cannot unmarshal") {
		problem = "expected `key: value` with one value, and true or false for a switch"
	}
	return fmt.Errorf("%s: %s", line, problem)
}

// IsMissing reports whether Load failed because there is no file.
func IsMissing(err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && (errors.Is(err, fs.ErrNotExist) || errors.Is(failed.Err, syscall.ENOTDIR))
}

// Names returns the names of the contexts, sorted.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.Contexts)) }

// Context looks a context up by its exact name.
func (f *File) Context(name string) (Context, error) {
	context, ok := f.Contexts[name]
	if !ok {
		known := cmp.Or(strings.Join(f.Names(), ", "), "none; see `kgroups context add --help`")
		return Context{}, fmt.Errorf("there is no context %q (contexts: %s)", name, known)
	}
	return context, nil
}

// CheckName accepts what can be typed as one argument.
func CheckName(name string) error {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("._-:/@", r)
	}
	if name == "" || name[0] == '-' || strings.ContainsFunc(name, odd) {
		return fmt.Errorf("%q cannot name a context; use letters, digits and ._-:/@, and do not start with a dash", name)
	}
	return nil
}

// From returns the context with its relative paths taken from a folder, so that it works from anywhere.
func (c Context) From(folder string) Context {
	login := &c.Login
	for _, path := range []*string{&login.CommandConfig, &login.TLSCA, &login.TLSCert, &login.TLSKey, &login.PasswordFile, &login.TokenFile, &login.Keytab} {
		*path = anchor(*path, folder)
	}
	return c
}

func anchor(path, folder string) string {
	if below, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, below)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}
