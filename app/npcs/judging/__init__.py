"""From what the body's model wrote to a signed verdict."""
