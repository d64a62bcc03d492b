"""A persona as its author wrote it, in one document that can be kept in version control."""
