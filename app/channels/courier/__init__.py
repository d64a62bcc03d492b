"""Delivering the event log in order, from one process at a time, until each event arrives."""
