"""The typed, immutable tensor graph."""
