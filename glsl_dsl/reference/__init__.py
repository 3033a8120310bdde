"""NumPy evaluation of a graph. It defines what the nodes mean, and knows nothing of shaders."""
