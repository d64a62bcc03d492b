"""Export, restore and erasure, which cross every feature."""
