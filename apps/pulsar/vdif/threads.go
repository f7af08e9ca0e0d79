package vdif

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// arrange returns, for each run of channels, the thread of each polarisation.
// Threads that the user has not explained are taken as channels.
func arrange(text string, present []int) ([][]int, error) {
	switch text {
	case "", "channels":
		return slices.Collect(slices.Chunk(present, 1)), nil
	case "polarisations", "polarizations":
		if len(present) > 2 {
			return nil, fmt.Errorf("the threads %v are too many to be polarisations; pair them, as in --vdif-threads %d+%d,%d+…", present, present[0], present[1], present[2])
		}
		return [][]int{present}, nil
	}
	var runs [][]int
	var used []int
	for run := range strings.SplitSeq(text, ",") {
		var threads []int
		for word := range strings.SplitSeq(run, "+") {
			thread, err := strconv.Atoi(strings.TrimSpace(word))
			switch {
			case err != nil:
				return nil, fmt.Errorf("--vdif-threads is polarisations, channels, or a list such as 0+1,2+3, not %.40q", text)
			case !slices.Contains(present, thread):
				return nil, fmt.Errorf("--vdif-threads names thread %d, but the file has %v", thread, present)
			case slices.Contains(used, thread):
				return nil, fmt.Errorf("--vdif-threads names thread %d twice", thread)
			}
			threads, used = append(threads, thread), append(used, thread)
		}
		if runs = append(runs, threads); len(threads) > 2 || len(threads) != len(runs[0]) {
			return nil, fmt.Errorf("--vdif-threads must give every channel one thread, or every channel two, unlike %.40q", text)
		}
	}
	return runs, nil
}
