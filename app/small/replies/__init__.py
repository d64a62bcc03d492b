"""A small model writes the reply as plain lines, and code does the rest."""
