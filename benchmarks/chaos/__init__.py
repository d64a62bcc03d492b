"""Two replicas under load and faults, and a check of what the clients saw: docs/faults.md."""
