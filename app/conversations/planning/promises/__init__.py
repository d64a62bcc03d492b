"""Getting promises into a plan, whichever model wrote it."""
