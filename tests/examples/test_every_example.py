import re

import pytest

from tests.support import ROOT


@pytest.mark.parametrize("file", sorted(ROOT.glob("examples/*.py")), ids=lambda file: file.stem)
def test_it_is_short_public_tested_and_in_the_guide(file):
    assert len(file.read_text().splitlines()) < 150
    assert not re.search(r"(?m)^\s*(from|import) letscode[._]", file.read_text())
    assert (ROOT / "tests/examples" / f"test_{file.name}").exists()
    assert f"examples/{file.name}" in (ROOT / "docs/extending/plugins.md").read_text()
