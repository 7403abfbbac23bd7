"""Which explanation method to trust: each one's scores on a case, and their summary against the random control."""
