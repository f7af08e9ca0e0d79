// Compare measures farspan beside its peers, over the same emulated links, in one run.
//
//	sudo go run ./bench/compare [flags]                      measure
//	go run ./bench/compare merge [-out DIR] RESULTS.json...  join the results of several runs
//	sudo go run ./bench/compare shell [flags] COMMAND...     run anything on a layout
//
// The peers are one Open MPI job over TCP, iperf3 and bare quic-go. Each site is a
// network namespace, and each measurement gets a new network and new gateways.
//
// It runs on Linux only, as root, and needs the Debian packages openmpi-bin,
// libopenmpi-dev, lammps and iperf3. It changes no setting of the machine.
package main
