package config

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/kgroups/kgroups/internal/auth"
)

// Layer is what the flags, or the variables, say about the cluster.
type Layer struct {
	Context string
	Address string
	Login   auth.Settings
}

// Target is the cluster that a run means.
type Target struct {
	Context  string // empty if none is in force
	ReadOnly bool
	Login    auth.Settings

	// The address is the first of Address, the one in the login's properties file, and LastResort.
	Address, LastResort string

	// ForeignVariables says that the variables name another cluster, so that
	// the secrets among them must not be sent to this one.
	ForeignVariables bool
}

// Select finds the target. Flags come before variables, and those before the
// file, but a login stays with the cluster that it was given for: a context is
// taken whole, and so are variables that name a cluster.
func (f *File) Select(flags, variables Layer) (Target, error) {
	switch {
	case flags.Context != "":
		if flags.Address != "" {
			return Target{}, errors.New("--context cannot be combined with --bootstrap-server: a context's login goes only to its own cluster")
		}
		target, err := f.inContext(flags.Context, flags.Login, auth.Settings{})
		target.ForeignVariables = variables.Context != flags.Context && f.namesOtherCluster(variables, addressOf(target.Address, target.Login))
		return target, err
	case flags.Address != "":
		target := Target{Address: flags.Address, Login: flags.Login, ForeignVariables: f.namesOtherCluster(variables, flags.Address)}
		if !target.ForeignVariables && variables.Context == "" && flags.Login.CommandConfig == "" {
			target.Login = variables.Login.With(flags.Login)
		}
		return target, nil
	case flags.Login.CommandConfig != "":
		// The file is read once, as it may be a pipe, so we cannot know here whose cluster it names.
		named := variables.Context != "" || addressOf(variables.Address, variables.Login) != ""
		return Target{Login: flags.Login, LastResort: variables.Address, ForeignVariables: named}, nil
	case variables.Context != "":
		if variables.Address != "" {
			return Target{}, errors.New("both KGROUPS_CONTEXT and KGROUPS_BOOTSTRAP_SERVER are set; unset one, or choose with --context or --bootstrap-server")
		}
		return f.inContext(variables.Context, flags.Login, variables.Login)
	case variables.Address != "" || variables.Login.CommandConfig != "":
		return Target{Address: variables.Address, Login: variables.Login.With(flags.Login)}, nil
	case f.Current != "":
		return f.inContext(f.Current, flags.Login, variables.Login)
	}
	return Target{Address: f.Address, Login: variables.Login.With(flags.Login)}, nil
}

// inContext lets only the source of the password be changed.
func (f *File) inContext(name string, flags, variables auth.Settings) (Target, error) {
	context, err := f.Context(name)
	if err != nil {
		return Target{}, err
	}
	given := variables.With(flags)
	password := auth.Settings{PasswordFile: given.PasswordFile, PasswordEnv: given.PasswordEnv}
	if given != password {
		return Target{}, fmt.Errorf("the context %q is taken whole, so no flag or KGROUPS_ variable can change its login; name the cluster with --bootstrap-server, or change the context with `kgroups context add --replace`", name)
	}
	return Target{Context: name, ReadOnly: context.ReadOnly, Address: context.Address, Login: context.Login.With(password)}, nil
}

func (f *File) namesOtherCluster(variables Layer, address string) bool {
	named := addressOf(variables.Address, variables.Login)
	if variables.Context != "" {
		context := f.Contexts[variables.Context]
		return !overlap(Seeds(addressOf(context.Address, context.Login)), Seeds(address))
	}
	return named != "" && !overlap(Seeds(named), Seeds(address))
}

// addressOf falls back on the address in the login's properties file, if that can be read.
func addressOf(address string, login auth.Settings) string {
	if address != "" || login.CommandConfig == "" {
		return address
	}
	return auth.AddressIn(login.CommandConfig)
}

// HasReadOnly reports whether any context is read-only.
func (f *File) HasReadOnly() bool {
	for _, context := range f.Contexts {
		if context.ReadOnly {
			return true
		}
	}
	return false
}

// ReadOnlyAt returns a read-only context that has one of the addresses, so
// that naming its cluster in another way does not lose the mark.
func (f *File) ReadOnlyAt(addresses []string) (name string, found bool) {
	for _, name := range f.Names() {
		if context := f.Contexts[name]; context.ReadOnly && overlap(Seeds(addressOf(context.Address, context.Login)), addresses) {
			return name, true
		}
	}
	return "", false
}

// Seeds returns the target's addresses without reading its login.
func (t Target) Seeds() []string { return Seeds(cmp.Or(addressOf(t.Address, t.Login), t.LastResort)) }

// Resolve reads the login's settings, and settles the address, which is empty if nothing names one.
func (t Target) Resolve() (spec *auth.Spec, address string, err error) {
	if spec, err = auth.Read(t.Login); err != nil {
		return nil, "", err
	}
	address = cmp.Or(t.Address, spec.Address, t.LastResort)
	return spec, address, CheckAddress(address)
}
