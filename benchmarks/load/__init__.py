"""`make bench`: lateness, throughput and memory under load. docs/performance.md has the method."""
