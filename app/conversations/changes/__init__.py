"""What becomes of a message after it is sent: described, edited, deleted or replaced."""
