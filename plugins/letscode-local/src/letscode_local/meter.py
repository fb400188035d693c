"""A progress bar."""

_WIDTH = 20


def bar(done: int, total: int) -> str:
    filled = "█" * (_WIDTH * done // total)
    return f"{filled.ljust(_WIDTH, '░')} {100 * done // total:3}%"
