"""What an NPC may do, when, and what follows from it."""
