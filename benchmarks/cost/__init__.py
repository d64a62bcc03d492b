"""What the chat model is asked, and what that costs."""
