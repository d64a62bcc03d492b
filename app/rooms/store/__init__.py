"""Holding a room, and reading and writing what belongs to it."""
