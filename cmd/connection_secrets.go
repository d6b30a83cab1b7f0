package cmd

import (
	"fmt"
	"os"
	"os/signal"

	"golang.org/x/term"

	"github.com/kgroups/kgroups/format"
	"github.com/kgroups/kgroups/internal/auth"
	"github.com/kgroups/kgroups/internal/config"
)

// secrets prompts only on a terminal on stdin, which shell completion never has.
func (a *app) secrets(target config.Target, address string) auth.Secrets {
	secrets := auth.Secrets{TLSPassword: os.Getenv("KGROUPS_TLS_PASSWORD")} // It opens a file, and is sent nowhere.
	if !variablesAreForeign(target, address) {
		secrets.Password, secrets.Token = os.Getenv("KGROUPS_PASSWORD"), os.Getenv("KGROUPS_TOKEN")
	}
	if in, ok := a.In.(*os.File); ok && term.IsTerminal(int(in.Fd())) {
		secrets.Prompt = func(question string) (string, error) {
			return a.prompt(int(in.Fd()), format.Escape(question+" at "+address))
		}
	}
	return secrets
}

func variablesAreForeign(target config.Target, address string) bool {
	return target.ForeignVariables && address != target.LastResort
}

// withheld says why a secret that is set was not used.
func withheld(target config.Target, address string, err error) error {
	if variablesAreForeign(target, address) && os.Getenv("KGROUPS_PASSWORD")+os.Getenv("KGROUPS_TOKEN") != "" {
		return fmt.Errorf("%w\nKGROUPS_PASSWORD and KGROUPS_TOKEN are not used here, since the KGROUPS_ variables name another cluster", err)
	}
	return err
}

// prompt reads a line without echo, and gives the terminal its echo back on Ctrl-C.
func (a *app) prompt(terminal int, question string) (string, error) {
	state, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	defer signal.Stop(interrupted)
	_, _ = fmt.Fprint(a.Err, question, ": ") // The answer counts even if the question was lost.
	defer fmt.Fprintln(a.Err)

	var answer []byte
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case err := <-done:
		return string(answer), err
	case <-interrupted:
		_ = term.Restore(terminal, state) // The run ends either way.
		return "", exitWith(exitInterrupted, nil)
	}
}
