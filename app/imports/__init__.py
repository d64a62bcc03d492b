"""Chat exports from other apps, brought into a conversation."""
