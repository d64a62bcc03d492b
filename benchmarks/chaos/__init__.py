"""`make chaos`: two replicas under load and faults. See docs/reference/internals/faults.md."""
