"""The HTTP routes of conversations."""
