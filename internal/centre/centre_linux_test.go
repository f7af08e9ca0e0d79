package centre_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/farspan-hpc/farspan/internal/centre"
	"github.com/farspan-hpc/farspan/internal/netns"
	"github.com/farspan-hpc/farspan/relay/emulate"
)

func TestSrunOverSSH(t *testing.T) {
	centre.Need(t)
	network, err := netns.New(3, func(int, int) emulate.Shape { return emulate.Shape{} })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(network.Close)
	account := centre.Account{Home: t.TempDir()}
	laptop := centre.Boot(t, network, 0, centre.Account{Home: t.TempDir()})
	login, node := centre.Boot(t, network, 1, account), centre.Boot(t, network, 2, account)
	centre.StartSSH(login, laptop)
	centre.StartSlurm(login, login, node)

	hosts := strings.Fields(laptop.Run("ssh", login.Name, "srun --quiet --nodes=2 hostname"))
	if slices.Sort(hosts); !slices.Equal(hosts, []string{login.Name, node.Name}) {
		t.Errorf("the tasks ran on %q", hosts)
	}
}
