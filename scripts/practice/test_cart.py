import unittest

import cart


class TotalTest(unittest.TestCase):
    def test_prices_are_added(self):
        self.assertEqual(cart.total([300, 700]), 1000)

    def test_a_discount_is_a_percentage(self):
        self.assertEqual(cart.total([300, 700], discount_percent=10), 900)
