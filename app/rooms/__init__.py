"""Group chats. Start reading at `intake.py`."""
