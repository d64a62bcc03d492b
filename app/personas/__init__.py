"""Making, changing and deleting personas."""
