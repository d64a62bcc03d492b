"""What a persona knows: facts, their topics, and finding them again."""
