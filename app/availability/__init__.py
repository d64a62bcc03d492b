"""Whether a persona can be reached, now and next."""
