"""Whether a persona texts like a person, on a real model."""
