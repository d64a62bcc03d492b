"""How a persona behaves in a group chat, and what that costs."""
