package monitor

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/farspan-hpc/farspan/internal/wire"
)

// A collector turns a status into metrics at each scrape.
type collector func() (wire.Status, error)

// Describe describes nothing, which leaves the collector unchecked.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	put := func(name, help string, kind prometheus.ValueType, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("farspan_"+name, help, nil, labels), kind, value)
	}
	s, err := c()
	put("up", "Whether the gateway answers.", gauge, oneIf(err == nil), nil)
	if err != nil {
		return
	}
	for state, n := range map[string]int{"waiting": s.Waiting, "running": s.Running} {
		put("jobs", "Jobs that are open.", gauge, float64(n), prometheus.Labels{"state": state})
	}
	for outcome, n := range map[string]int64{"finished": s.Finished, "failed": s.Failed} {
		put("jobs_ended_total", "Jobs that have ended.", counter, float64(n), prometheus.Labels{"outcome": outcome})
	}
	for _, l := range s.Links {
		peer := prometheus.Labels{"peer": l.Site}
		put("link_info", "The link's state and carrier.", gauge, 1, prometheus.Labels{"peer": l.Site, "state": string(l.State), "carrier": l.Carrier})
		put("link_up", "Whether the link has a lane.", gauge, oneIf(l.State == wire.LinkUp), peer)
		put("link_lanes", "Lanes in service.", gauge, float64(l.Lanes), peer)
		put("link_round_trip_seconds", "The round trip without queues.", gauge, l.RTT.Seconds(), peer)
		put("link_capacity_bytes_per_second", "The outward capacity, as last estimated.", gauge, l.Capacity, peer)
		put("link_sent_bytes_total", "Messages sent, before compression.", counter, float64(l.Sent), peer)
		put("link_sent_wire_bytes_total", "Messages sent, after compression and with their framing.", counter, float64(l.SentWire), peer)
		put("link_received_bytes_total", "Messages received, after decompression.", counter, float64(l.Received), peer)
	}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
