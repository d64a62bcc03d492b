"""One persona who is the companion of 100,000 people."""
