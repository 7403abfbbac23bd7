"""Adjacency matrices of a skeleton."""

import numpy as np
from scipy.sparse.csgraph import shortest_path


def adjacency(parents: tuple[int, ...], graph: str, in_input_branch: bool) -> np.ndarray:
    """Partitions x receiving joints x sending joints. Each row that has neighbours sums to one."""
    joints = len(parents)
    inward = np.eye(joints)[list(parents)] * (1 - np.eye(joints))
    if graph == "sc":
        partitions = np.stack([np.eye(joints), inward, inward.T])
    else:
        hops = 4 if graph == "da4" or (graph == "da4+2" and in_input_branch) else 2
        distances = shortest_path(inward, directed=False, unweighted=True)
        partitions = np.stack([distances == hop for hop in range(hops)]).astype(float)
    return (partitions / np.maximum(partitions.sum(axis=2, keepdims=True), 1)).astype(np.float32)
