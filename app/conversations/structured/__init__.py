"""A capable model writes the reply as a structured plan, and its words and decisions stand."""
