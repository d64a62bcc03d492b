"""JSON Schemas that callers give us."""
