"""A connector for each network. Each is imported only once a channel needs it."""
