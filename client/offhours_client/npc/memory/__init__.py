"""Where memories are kept, and which are recalled."""
