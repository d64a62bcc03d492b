"""The event log, and the streams that follow it."""
