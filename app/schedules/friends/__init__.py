"""The days of the personas that she knows, and keeping hers in agreement with them."""
