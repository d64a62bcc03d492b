"""Photos and voice notes, from the file that a phone sends to one that is safe to keep."""
