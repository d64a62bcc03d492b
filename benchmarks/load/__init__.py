"""`make bench`: lateness, CPU and memory. See docs/reference/internals/performance.md."""
