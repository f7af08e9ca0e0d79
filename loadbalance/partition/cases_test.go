package partition

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// TestCases runs testdata/cases.txtar, whose head explains its form.
func TestCases(t *testing.T) {
	for _, c := range must(txtar.ParseFile("testdata/cases.txtar")).Files {
		t.Run(c.Name, func(t *testing.T) {
			input, want, _ := strings.Cut(string(c.Data), "----\n")
			tc := textCase{links: square[Link](MaxSites)}
			tc.machine.Link = func(a, b int) Link { return tc.links[a][b] }
			for line := range strings.Lines(input) {
				tc.do(strings.TrimSpace(line))
			}
			if got := tc.out.String(); strings.TrimSpace(got) != strings.TrimSpace(want) {
				t.Errorf("got\n%swant\n%s", got, want)
			}
		})
	}
}

type textCase struct {
	machine Machine
	links   [][]Link
	load    Load
	grid    Grid
	mesh    Mesh
	out     strings.Builder
}

func (c *textCase) do(line string) {
	word, rest, _ := strings.Cut(line, " ")
	scan := func(values ...any) { must(fmt.Sscan(rest, values...)) }
	var a, b int
	var size [3]int
	switch word {
	case "#":
	case "site":
		var s Site
		scan(&s.Name, &a, &s.Speed, &s.Memory)
		for k := range a {
			s.Ranks = append(s.Ranks, c.machine.Size()+k)
		}
		c.machine.Sites = append(c.machine.Sites, s)
	case "link":
		var l Link
		scan(&a, &b, &l.Latency, &l.BytesPerSecond)
		c.links[a][b] = l
	case "bytes":
		scan(&c.load.UnitBytes, &c.load.RankBytes)
	case "periodic":
		scan(&c.grid.Periodic[0], &c.grid.Periodic[1], &c.grid.Periodic[2])
	case "thinnest":
		scan(&c.grid.Thinnest)
	case "block":
		scan(&size[0], &size[1], &size[2])
		c.mesh.Blocks = append(c.mesh.Blocks, size)
	case "join":
		scan(&a, &b)
		_, last := Box{Hi: c.mesh.Blocks[a]}.cut(0, c.mesh.Blocks[a][0]-1)
		first, _ := Box{Hi: c.mesh.Blocks[b]}.cut(0, 1)
		c.mesh.Joints = append(c.mesh.Joints, Joint{A: Piece{a, last}, B: Piece{b, first}})
	case "boxes":
		scan(&c.grid.Cells[0], &c.grid.Cells[1], &c.grid.Cells[2])
		got := must(c.machine.Boxes(c.grid, c.load))
		c.print(got.Faces, func(rank int) string { return got.Ranks[rank].String() })
	case "blocks":
		c.mesh.Thinnest = c.grid.Thinnest
		got := must(c.machine.Blocks(c.mesh, c.load))
		c.print(got.Faces, func(rank int) string { return fmt.Sprint(cellsIn(got.Ranks[rank]), got.Ranks[rank]) })
	case "lattice":
		scan(&size[0], &size[1], &size[2])
		got := must(c.machine.Points(Cloud{Points: lattice(size), Periodic: c.grid.Periodic}, c.load))
		points := make([]int, c.machine.Size())
		for _, rank := range got.Owners {
			points[rank]++
		}
		c.print(nil, func(rank int) string { return fmt.Sprint(points[rank], got.Regions[rank]) })
	default:
		panic("no such line: " + line)
	}
}

func (c *textCase) print(faces Faces, describe func(rank int) string) {
	for _, s := range c.machine.Sites {
		for _, rank := range s.Ranks {
			fmt.Fprintln(&c.out, s.Name, describe(rank))
		}
	}
	if faces != nil {
		fmt.Fprintln(&c.out, "faces", faces)
	}
}
