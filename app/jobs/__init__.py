"""Durable jobs. Our tables hold the truth; a job only says "look at this row now"."""
