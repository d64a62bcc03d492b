"""The model's part of a correction: rewriting the paraphrases of what no longer holds."""
