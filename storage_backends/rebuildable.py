"""Records that can be rebuilt: exports leave them out, and a move does without their files."""

# Their key prefixes.
prefixes: set[str] = set()


def is_rebuildable(key: str) -> bool:
    return key.startswith(tuple(prefixes))
