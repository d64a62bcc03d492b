"""`make limits`: the largest input of each limit. See docs/reference/internals/performance.md."""
