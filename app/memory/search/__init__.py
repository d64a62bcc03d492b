"""Finding facts again, by words and by meaning."""
