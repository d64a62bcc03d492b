"""Everything that props up a small model. No feature imports it: `wiring` hands it to them."""
