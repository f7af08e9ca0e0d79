package partition

import (
	"errors"
	"fmt"
	"slices"
)

// A Mesh is a set of structured blocks that are joined at their faces.
type Mesh struct {
	Blocks   [][3]int // each one's cells, as in Grid
	Joints   []Joint  // each given once, in either direction
	Thinnest int      // no split leaves a piece thinner; default 1
}

// A Piece is a box of one block's cells.
type Piece struct {
	Block int
	Box
}

// String gives the block and the box, as in "3[0:8,0:4,2:3]".
func (p Piece) String() string { return fmt.Sprintf("%d[%v]", p.Block, p.Box) }

// A Joint is where two blocks, or two sides of one, meet cell to cell.
type Joint struct {
	A, B Piece // the layer of cells on each side

	// Axes[i] is the axis of B that runs along axis i of A, counted from 1,
	// and negative if it runs backwards. Zero stands for {1, 2, 3}.
	Axes [3]int
}

// along returns the axis of B that runs along one of A.
func (j Joint) along(axis int) (other int, backwards bool) {
	if j.Axes == [3]int{} {
		return axis, false
	}
	return max(j.Axes[axis], -j.Axes[axis]) - 1, j.Axes[axis] < 0
}

// reversed returns the same joint, from B to A.
func (j Joint) reversed() Joint {
	r := Joint{A: j.B, B: j.A}
	for axis := range 3 {
		other, backwards := j.along(axis)
		if r.Axes[other] = axis + 1; backwards {
			r.Axes[other] *= -1
		}
	}
	return r
}

// opposite returns the cells of B that face those of a box of A's block.
func (j Joint) opposite(b Box) (facing Box) {
	if b = b.Intersect(j.A.Box); b.Cells() == 0 {
		return Box{}
	}
	for axis := range 3 {
		other, backwards := j.along(axis)
		offset := b.Lo[axis] - j.A.Lo[axis]
		if backwards {
			offset = j.A.Hi[axis] - b.Hi[axis]
		}
		facing.Lo[other] = j.B.Lo[other] + offset
		facing.Hi[other] = facing.Lo[other] + b.Len(axis)
	}
	return facing
}

func (j Joint) validate(blocks []Piece) error {
	for _, side := range []Piece{j.A, j.B} {
		if side.Block < 0 || side.Block >= len(blocks) {
			return fmt.Errorf("there is no block %d", side.Block)
		}
		if whole := blocks[side.Block].Box; !side.isLayerOf(whole) {
			return fmt.Errorf("cells %v are not a layer on a face of block %d, which is %v", side.Box, side.Block, whole)
		}
	}
	var taken [3]bool
	for axis := range 3 {
		other, _ := j.along(axis)
		if other < 0 || other > 2 || taken[other] {
			return fmt.Errorf("the axes %d are not 1, 2 and 3 in some order, each with a sign", j.Axes)
		}
		if taken[other] = true; j.A.Len(axis) != j.B.Len(other) {
			return fmt.Errorf("cells %v of block %d do not match cells %v of block %d", j.A.Box, j.A.Block, j.B.Box, j.B.Block)
		}
	}
	return nil
}

func (b Box) isLayerOf(whole Box) bool {
	return b.Intersect(whole) == b && slices.ContainsFunc([]int{0, 1, 2}, func(axis int) bool {
		return b.Len(axis) == 1 && (b.Lo[axis] == whole.Lo[axis] || b.Hi[axis] == whole.Hi[axis])
	})
}

// A topology is a valid mesh, arranged for finding what touches what.
type topology struct {
	blocks   []Piece
	joints   map[[2]int][]Joint // from one block to another
	near     [][]int            // each block, and those joined to it
	thinnest int
}

func newTopology(mesh Mesh) (*topology, error) {
	t := &topology{joints: make(map[[2]int][]Joint), thinnest: max(1, mesh.Thinnest)}
	var cells int64
	for i, size := range mesh.Blocks {
		whole, err := wholeBox(size)
		if err != nil {
			return nil, fmt.Errorf("block %d: %w", i, err)
		}
		if cells += whole.Cells(); cells > MaxCells {
			return nil, fmt.Errorf("the blocks have more than %g cells", MaxCells)
		}
		t.blocks, t.near = append(t.blocks, Piece{i, whole}), append(t.near, []int{i})
	}
	if cells == 0 {
		return nil, errors.New("the mesh has no blocks")
	}
	for i, joint := range mesh.Joints {
		if err := joint.validate(t.blocks); err != nil {
			return nil, fmt.Errorf("joint %d: %w", i, err)
		}
		for _, j := range []Joint{joint, joint.reversed()} {
			pair := [2]int{j.A.Block, j.B.Block}
			if t.joints[pair] == nil && pair[0] != pair[1] {
				t.near[pair[0]] = append(t.near[pair[0]], pair[1])
			}
			t.joints[pair] = append(t.joints[pair], j)
		}
	}
	return t, nil
}

// faces returns how many cell faces two disjoint pieces share.
func (t *topology) faces(p, q Piece) (faces int64) {
	if p.Block == q.Block {
		faces = p.faces(&q.Box, [3]int{})
	}
	for _, j := range t.joints[[2]int{p.Block, q.Block}] {
		faces += j.opposite(p.Box).Intersect(q.Box).Cells()
	}
	return faces
}

// A contact is the faces that one piece shares with another.
type contact struct {
	other int
	faces int64
}

// contacts returns, for each of the first n pieces, its contacts with any of them.
func (t *topology) contacts(pieces []Piece, n int) [][]contact {
	inBlock := make(map[int][]int)
	for i, p := range pieces {
		inBlock[p.Block] = append(inBlock[p.Block], i)
	}
	contacts := make([][]contact, n)
	for i, p := range pieces[:n] {
		for _, block := range t.near[p.Block] {
			for _, other := range inBlock[block] {
				if other == i {
					continue
				}
				if faces := t.faces(p, pieces[other]); faces > 0 {
					contacts[i] = append(contacts[i], contact{other, faces})
				}
			}
		}
	}
	return contacts
}

func cellsIn(pieces []Piece) (cells int64) {
	for _, p := range pieces {
		cells += p.Cells()
	}
	return cells
}
