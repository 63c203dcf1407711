"""`lifter-plus`: the lifter with better votes, competing classes, and a transfer that follows the surface."""
