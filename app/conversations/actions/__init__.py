"""What a writer has done for it before she says anything, so that her words can be true of it."""
