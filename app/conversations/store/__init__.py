"""Holding a conversation, and reading and writing what belongs to it."""
