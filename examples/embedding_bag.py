"""The mean of each bag's embeddings. The gathered rows are summed as they are read."""

import numpy as np

from glsl_dsl import op
from glsl_dsl.ops import gather, maximum


@op
def embedding_bag(table, bags):
    """A short bag is padded with -1, which `gather` turns into a row of zeros."""
    members = (bags >= 0).sum(axis=1, keepdims=True)
    return gather(table, bags).sum(axis=1) / maximum(members, 1)


if __name__ == "__main__":
    print(embedding_bag(np.arange(20, dtype=np.float32).reshape(5, 4), [[0, 2, 4], [1, -1, -1]]))
