"""A shopping cart. Prices are in cents."""


def total(prices: list[int], discount_percent: int = 0) -> int:
    return sum(prices) - discount_percent
