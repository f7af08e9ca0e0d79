package launch

import (
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/farspan-hpc/farspan/internal/home"
)

const (
	// TokenVariable names the environment variable that may hold a job's token.
	TokenVariable = "FARSPAN_TOKEN"
	minToken      = 16 // characters
)

// TakeToken returns the token in a file or, if path is empty, any in the environment.
// It removes the variable either way, so that no process started from here inherits it.
func TakeToken(path string) (string, error) {
	text, source := os.Getenv(TokenVariable), TokenVariable
	if err := os.Unsetenv(TokenVariable); err != nil || path == "" && text == "" {
		return "", err
	}
	if path != "" {
		file, err := os.Open(path)
		if err != nil {
			return "", fmt.Errorf("reading the job's token: %w", err)
		}
		defer func() { _ = file.Close() }()
		if text, err = home.ReadSecret(file); err != nil {
			return "", fmt.Errorf("reading the job's token from %s: %w", path, err)
		}
		source = path
	}
	token := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if n := utf8.RuneCountInString(token); n < minToken {
		return "", fmt.Errorf("the token in %s has %d characters and needs at least %d: \"farspan token\" makes one", source, n, minToken)
	}
	return token, nil
}
