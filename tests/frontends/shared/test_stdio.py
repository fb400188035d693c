import os

import pytest

from letscode import LetscodeError
from letscode.frontends.shared.stdio import LineReader


async def test_a_long_line_is_refused_before_it_ends_and_reading_goes_on():
    reading, writing = os.pipe()
    lines = LineReader(reading, 4)
    os.write(writing, b"four\nfive!\nendless")
    assert await lines.read() == b"four\n"
    for _ in range(2):
        with pytest.raises(LetscodeError, match="over the limit of 4 bytes"):
            await lines.read()
    os.write(writing, b" line\nlast")
    os.close(writing)
    assert [await lines.read(), await lines.read()] == [b"last", b""]
    os.close(reading)
