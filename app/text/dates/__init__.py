"""Reading and writing days and times as people say them."""
