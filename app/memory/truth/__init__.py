"""One truth: what was corrected or retired goes from everywhere that repeats it."""
