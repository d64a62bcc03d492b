"""What comes of a persona's days: her diary, her mood and what she has under way."""
