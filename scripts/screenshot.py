"""Makes docs/screenshot.svg: run `.venv/bin/python scripts/screenshot.py`.

The real program runs in a pseudo-terminal and really edits and tests a small project. Only the
model's replies, and the token counts that come with them, are scripted.
"""

import io
import itertools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from pyte.screens import Char
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

import letscode
from letscode.testing import ScriptedModel, ScriptedServer, call

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.frontends.terminal import IDLE, Terminal

COLUMNS = 88
FILES = {
    ".gitignore": "__pycache__/\n",
    "prices.py": 'def parse_price(text):\n    return int(float(text.lstrip("$")) * 100)\n',
    "test_prices.py": (
        "from prices import parse_price\n\n\n"
        'def test_cents():\n    assert parse_price("$19.99") == 1999\n'
    ),
}
ANSWER = """\
`19.99 * 100` is `1998.9999…` as a float, and `int` cut it down. It now uses **Decimal**:

```python
assert parse_price("$19.99") == 1999  # was 1998
```
"""
SCRIPT = (
    [call("read", path="test_prices.py"), call("read", path="prices.py")],
    call(
        "edit",
        path="prices.py",
        old_string=FILES["prices.py"],
        new_string="from decimal import Decimal\n\n"
        + FILES["prices.py"].replace("float", "Decimal"),
    ),
    call("bash", command="pytest -q"),
    letscode.AssistantMessage(
        content=[letscode.Text(ANSWER)], usage=letscode.Usage(1_240, 52, cache_read_tokens=1_150)
    ),
)
PALETTE = ["282c34", "ef7a85", "98c379", "e5c07b", "61afef", "c678dd", "56b6c2", "dcdfe4"]
COLOUR_NAMES = {"brown": "yellow", "brightblue": "blue"}  # From pyte's names to rich's.


def record(home: Path) -> Text:
    project = home / "shop"
    subprocess.run(["git", "init", "-q", project], check=True)
    for name, content in FILES.items():
        (project / name).write_text(content)
    env = {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    with (
        ScriptedServer(ScriptedModel(*SCRIPT)) as server,
        Terminal(env=server.env | env, columns=COLUMNS, rows=50, cwd=project) as terminal,
    ):
        terminal.wait_for(IDLE)
        terminal.say("test_cents is off by one cent. Find out why and fix it.")
        terminal.wait_for("1 passed", "was 1998", IDLE)
        terminal.press("Are there other floats in @pri")
        terminal.wait_for("@pri", "test_prices.py")
        assert home.name not in terminal.text, f"a path is on the screen:\n{terminal.text}"
        shown = terminal.rows[: terminal.text.count("\n") + 2]
    return Text("\n").join(map(text_of, shown))


def text_of(row: list[Char]) -> Text:
    runs = itertools.groupby(row, style_of)
    return Text.assemble(*(("".join(cell.data for cell in run), style) for style, run in runs))


def style_of(cell: Char) -> Style:
    colour = COLOUR_NAMES.get(cell.fg, cell.fg)
    return Style(color=colour, bold=cell.bold, dim=cell.blink, italic=cell.italics)


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        screen = record(Path(home))
    colours = [tuple(bytes.fromhex(colour)) for colour in PALETTE]
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(screen)
    theme = TerminalTheme(colours[0], colours[-1], colours)
    picture = console.export_svg(title="letscode", theme=theme, unique_id="t")
    # rich would have the picture fetch its font from the web.
    picture = re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL)
    (Path(__file__).parent.parent / "docs/screenshot.svg").write_text(picture)


if __name__ == "__main__":
    main()
