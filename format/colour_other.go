//go:build !windows

package format

import "os"

func enableColour(*os.File) bool { return true }
