"""What a network's chat is to us: a DM is a conversation, and a group is a room."""
