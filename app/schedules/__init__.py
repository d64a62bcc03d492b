"""What a persona does all day: events, routines, and generating them."""
