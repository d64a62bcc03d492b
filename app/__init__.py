"""Offhours: AI personas that have a life outside the chat."""
