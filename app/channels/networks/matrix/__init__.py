"""Matrix, as one device of her account. Rooms may be encrypted."""
