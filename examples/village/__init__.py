"""A village with three NPCs. Everything that is particular to it is in village.json."""
