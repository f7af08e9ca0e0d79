package centre

import (
	"fmt"
	"os"
	"path/filepath"
)

const sshd = "/usr/sbin/sshd"

// StartSSH starts an sshd on server, and sets up client's ~/.ssh so that "ssh NAME" logs in there.
func StartSSH(server, client *Machine) {
	server.t.Helper()
	Need(server.t, sshd, "ssh", "ssh-keygen")
	hostKey, userKey := server.path("host_key"), server.path("user_key")
	for _, key := range []string{hostKey, userKey} {
		server.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	}
	public, err := os.ReadFile(hostKey + ".pub")
	server.check(err)
	server.write("known_hosts", server.Name+" "+string(public))
	server.write("sshd_config", fmt.Sprintf(`HostKey "%s"
AuthorizedKeysFile "%s.pub"
StrictModes no
KexAlgorithms curve25519-sha256
SetEnv TMPDIR=/run
`, hostKey, userKey))
	server.Run("mkdir", "/run/sshd")
	server.daemon(sshd, "-D", "-e", "-f", server.path("sshd_config"))

	dir := filepath.Join(client.Home, ".ssh")
	client.check(os.MkdirAll(dir, 0o700))
	config, err := os.OpenFile(filepath.Join(dir, "config"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	client.check(err)
	fmt.Fprintf(config, "Host %s\n  IdentityFile \"%s\"\n  UserKnownHostsFile \"%s\"\n", server.Name, userKey, server.path("known_hosts"))
	client.check(config.Close())
	server.await("test -s /run/sshd.pid") // written once it listens
}
