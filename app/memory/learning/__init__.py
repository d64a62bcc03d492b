"""Drawing facts, a summary and open threads from what was said."""
