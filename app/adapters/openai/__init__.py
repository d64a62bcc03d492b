"""The ports, over any OpenAI-compatible endpoint."""
