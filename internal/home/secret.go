package home

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSecret is the most that a token or a credential may take, in bytes.
const maxSecret = 64 << 10

// ReadSecret returns the text of a token or a credential, in whatever encoding its byte order mark gives.
func ReadSecret(r io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxSecret+1))
	if len(text) > maxSecret {
		return "", fmt.Errorf("it is longer than %d KiB", maxSecret>>10)
	}
	return string(text), err
}

// WriteSecret creates a file that only its owner can read. It never replaces one.
func WriteSecret(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
