"""Carrying events out to webhooks and chat networks, and the networks' messages in."""
