"""How much of a fault stops a build."""

MOST_FAULTY = 0.01
_ONE_AMONG = 10


def too_many(faulty: int, total: int, share: float = MOST_FAULTY) -> bool:
    """Whether over `share` are faulty. One among ten or more is a stray value, however small the table."""
    return faulty > share * total and not (faulty == 1 and total >= _ONE_AMONG)
