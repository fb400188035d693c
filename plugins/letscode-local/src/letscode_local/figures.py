"""Sizes and progress, as they are shown to the user."""

GB = 10**9
_WIDTH = 20


def bar(done: int, total: int) -> str:
    filled = "█" * (_WIDTH * done // total)
    return f"{filled.ljust(_WIDTH, '░')} {100 * done // total:3}%"


def size_text(size: int) -> str:
    return f"{size / GB:,.1f} GB" if size >= GB else f"{size / 10**6:.0f} MB"
