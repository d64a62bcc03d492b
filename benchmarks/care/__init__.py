"""How often the care checks miss, and how often they are wrong to fire."""
