"""The mind of the NPC protocol. It writes prompts and judges actions; the body runs the model."""
