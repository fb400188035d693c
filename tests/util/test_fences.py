import pytest

from letscode import code_block, fenced_lines


@pytest.mark.parametrize("text", ["", "x\n", "```\nx\n```", "  `````\nx", "~~~"])
def test_nothing_closes_a_code_block_early(text):
    *inside, after = fenced_lines(code_block(text, "python") + "\nafter")
    assert all(fenced for _, fenced in inside) and after == ("after", False)
    assert "\n".join(line for line, _ in inside[1:-1]) == text.removesuffix("\n")
