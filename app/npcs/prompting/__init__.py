"""What the body's model is asked."""
