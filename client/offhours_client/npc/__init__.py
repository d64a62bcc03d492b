"""The body of the NPC protocol: it runs the model and keeps the memories, and judges nothing."""
