"""NPCs as files: saves, souls and folders."""
