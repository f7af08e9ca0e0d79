package users

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/farspan-hpc/farspan/internal/home"
	"github.com/farspan-hpc/farspan/internal/wire"
)

const secret = "ZL4MXJ5Q2VYT7KD3BRWNHC6PEA"

// version1 must open in every release.
const version1 = `# Keep this secret. "farspan user accept FILE" installs it.
farspan_credential = 1
site = 'stuttgart'
user = 'alice'
secret = '` + secret + "'\n"

func TestACredentialOpensAsPeopleSaveIt(t *testing.T) {
	want := Credential{Version: 1, Site: "stuttgart", User: "alice", Secret: secret}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(version1)
	for name, text := range map[string]string{
		"as stored":   version1,
		"as written":  want.Text(),
		"by Notepad":  "\ufeff" + strings.ReplaceAll(version1, "\n", "\r\n"),
		"as UTF-16":   utf16,
		"indented":    strings.ReplaceAll("\n"+version1, "\n", " \n    "),
		"a later key": version1 + "expires = 2040-01-01\n",
	} {
		if got, err := Read(strings.NewReader(text)); err != nil || got != want {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestADamagedCredentialIsRefusedAndNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "not a whole credential",
		secret:                                  "line 1 is not part",
		"Dear Alice,\n" + version1:              "line 1 is not part",
		version1[:len(version1)-5]:              "line 5 is not part",
		strings.Replace(version1, "PEA", "", 1): "not a whole credential",
		strings.Replace(version1, "stutt", "../", 1): "not a whole credential",
		strings.Replace(version1, "= 1", "= 2", 1):   "needs a later release",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret[:8]) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestARegistryFindsWhatItHasIssuedAndNotRevoked(t *testing.T) {
	t.Setenv(home.Variable, t.TempDir())
	r, err := RegistryOf("stuttgart")
	if err != nil {
		t.Fatal(err)
	}
	number := wire.UserNumber("alice")
	if _, err := r.Find(number); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("in an empty registry: %v", err)
	}
	c, err := r.Issue("alice")
	if user, findErr := r.Find(number); errors.Join(err, findErr) != nil || user.Name != "alice" || user.Secret != c.Secret {
		t.Errorf("once issued: %v, %v", err, findErr)
	}
	err = r.Revoke("alice")
	if _, findErr := r.Find(number); err != nil || !errors.Is(findErr, fs.ErrNotExist) {
		t.Errorf("once revoked: %v, %v", err, findErr)
	}
}
