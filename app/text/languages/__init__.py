"""Telling which language a text is in, and the service's own words in each."""
