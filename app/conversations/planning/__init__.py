"""Stages B to D: from what the persona has in front of it to the words that it will send."""
