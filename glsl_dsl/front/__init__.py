"""Text to graph, with source positions."""
