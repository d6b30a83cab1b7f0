package auth

import (
	"cmp"
	"errors"
	"strings"
	"unicode"
)

// Settings say how to log in: a properties file, and the flags that override
// it. They point at secrets but hold none, so they can be stored and shown.
type Settings struct {
	CommandConfig string `yaml:"command-config,omitempty"`
	TLS           bool   `yaml:"tls,omitempty"`
	TLSCA         string `yaml:"tls-ca,omitempty"`
	TLSCert       string `yaml:"tls-cert,omitempty"`
	TLSKey        string `yaml:"tls-key,omitempty"`
	TLSInsecure   bool   `yaml:"tls-insecure,omitempty"`
	Mechanism     string `yaml:"sasl-mechanism,omitempty"`
	User          string `yaml:"user,omitempty"`
	PasswordFile  string `yaml:"password-file,omitempty"`
	PasswordEnv   string `yaml:"password-env,omitempty"`
	TokenURL      string `yaml:"token-url,omitempty"`
	TokenScope    string `yaml:"token-scope,omitempty"`
	TokenFile     string `yaml:"token-file,omitempty"`
	Keytab        string `yaml:"keytab,omitempty"`
}

// Field is one setting under the name of its flag. It has Text or Switch.
type Field struct {
	Name, Usage string
	Text        *string
	Switch      *bool
}

// Fields lists the settings, for declaring flags, reading variables and printing.
func (s *Settings) Fields() []Field {
	return []Field{
		{Name: "command-config", Text: &s.CommandConfig, Usage: "a client properties `file`, with Java's or librdkafka's keys"},
		{Name: "tls", Switch: &s.TLS, Usage: "connect with TLS; the other --tls flags imply it"},
		{Name: "tls-ca", Text: &s.TLSCA, Usage: "trust the certificates in this PEM, JKS or PKCS12 `file`, and not the system's"},
		{Name: "tls-cert", Text: &s.TLSCert, Usage: "the client certificate: a PEM, JKS or PKCS12 `file`"},
		{Name: "tls-key", Text: &s.TLSKey, Usage: "the private key of --tls-cert, if that has a PEM `file` of its own"},
		{Name: "tls-insecure", Switch: &s.TLSInsecure, Usage: "accept any broker certificate, and so any impostor"},
		{Name: "sasl-mechanism", Text: &s.Mechanism, Usage: "the `name` of the login: " + oneOf(Mechanisms())},
		{Name: "user", Text: &s.User, Usage: "the user's `name`, OAuth client id or Kerberos principal"},
		{Name: "password-file", Text: &s.PasswordFile, Usage: "a `file` with the password or client secret (default $KGROUPS_PASSWORD, or ask)"},
		{Name: "password-env", Text: &s.PasswordEnv, Usage: "the `variable` that holds the password or client secret, in place of KGROUPS_PASSWORD"},
		{Name: "token-url", Text: &s.TokenURL, Usage: "fetch an OAuth token from this `URL` with client credentials"},
		{Name: "token-scope", Text: &s.TokenScope, Usage: "the OAuth `scope` to ask for"},
		{Name: "token-file", Text: &s.TokenFile, Usage: "a `file` with an OAuth token (default $KGROUPS_TOKEN)"},
		{Name: "keytab", Text: &s.Keytab, Usage: "a Kerberos keytab `file`, in place of the ticket cache"},
	}
}

// With returns the settings with those that are set in over replaced.
func (s Settings) With(over Settings) Settings {
	if over.PasswordFile != "" || over.PasswordEnv != "" {
		s.PasswordFile, s.PasswordEnv = "", ""
	}
	overFields := over.Fields()
	for i, field := range s.Fields() {
		if field.Text != nil {
			*field.Text = cmp.Or(*overFields[i].Text, *field.Text)
		} else {
			*field.Switch = *overFields[i].Switch || *field.Switch
		}
	}
	return s
}

// refuseSecrets catches a secret where its source belongs, before it is saved or printed in a command.
func (s Settings) refuseSecrets() error {
	if strings.ContainsFunc(s.PasswordEnv, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		return errors.New("--password-env takes the name of a variable, without $, and not the password")
	}
	if _, query, _ := strings.Cut(strings.ToLower(s.TokenURL), "?"); strings.Contains(query, "secret=") || strings.Contains(query, "password=") {
		return errors.New("--token-url must hold no secret; use --user with --password-file or KGROUPS_PASSWORD")
	}
	return nil
}

func (s Settings) asksForTLS() bool {
	return s.TLS || s.TLSInsecure || cmp.Or(s.TLSCA, s.TLSCert, s.TLSKey) != ""
}

// asksForSASL leaves out the password's source, which alone names no login.
func (s Settings) asksForSASL() bool {
	return cmp.Or(s.Mechanism, s.User, s.TokenURL, s.TokenScope, s.TokenFile, s.Keytab) != ""
}
