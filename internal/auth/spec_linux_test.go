package auth

import (
	"fmt"
	"os"
	"testing"
)

func TestLookingForTheAddressDoesNotEmptyAPipe(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	fmt.Fprintln(writer, "security.protocol=SSL")
	writer.Close()
	path := fmt.Sprint("/dev/fd/", reader.Fd())
	AddressIn(path)
	if spec, err := Read(Settings{CommandConfig: path}); err != nil || spec.Protocol() != "SSL" {
		t.Errorf("got %+v, %v", spec, err)
	}
}
