"""People across their conversations: settings, link codes, export and erasure."""
