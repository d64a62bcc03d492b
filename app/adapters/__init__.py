"""The ports to outside systems, and their implementations."""
