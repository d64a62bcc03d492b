"""Reading a message for a crisis, or for "are you human?", with no chat model."""
