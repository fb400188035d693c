import itertools
from pathlib import Path

import pytest

from letscode import UsageError
from letscode.cli.parser import directories, parse, parse_in_full, parse_switches
from letscode.config.flags import FLAGS
from letscode.core.commands import Flag

ODD_SWITCHES = ["--from", "--message", "--2fa", "--my_flag", "--a.b", "-x"]
ALL = [
    *FLAGS,
    *(Flag(name, "") for name in ODD_SWITCHES),
    Flag("--deny", "", list[str]),
    Flag("--schema", "", Path),
]
SWITCHES = [flag.name for flag in ALL if flag.type is bool]
WORDS = ["go", "", " ", "true", "None", "a=b", "1", '["a"]', '{"a": 1}', "letscode", "help", "é\n"]


@pytest.mark.parametrize(
    "tokens",
    [
        [],
        WORDS,
        [*itertools.chain(*zip(SWITCHES, itertools.cycle(WORDS)))],
        ["-p", "false", "-c", "-r", "-h", "-x"],
        ["a", "-c", "--", "-p", "--", "--model"],
    ],
)
def test_the_short_path_reads_a_line_as_cyclopts_does(tokens):
    assert parse_switches(tokens, ALL) == parse_in_full(tokens, ALL)


@pytest.mark.parametrize(
    "line", ["-p -p", "-p --print", "-pc", "-", "-1", "--print=false", "--no_session", "-m a"]
)
def test_the_short_path_leaves_everything_else_to_cyclopts(line):
    assert parse_switches(line.split(), ALL) is None


@pytest.mark.parametrize("line", ["-C d", "-Cd", "-C=d", "-pC d", "-cpCd", "-mCodestral -C d"])
def test_the_folder_is_found_early_however_it_is_spelt(line):
    assert parse(line.split(), ALL).flags["C"] == ["d"]
    assert directories(line.split()) == [Path("d")]


def test_values_and_messages_may_start_with_a_dash():
    tokens = ["--deny", "-x y", "--schema", "-a b", "-m", "- m", "--worktree", "-Cx is odd"]
    flags = {"deny": ["-x y"], "schema": Path("-a b"), "model": "- m", "worktree": ""}
    assert parse(tokens, ALL) == (["-Cx is odd"], [], flags) and not directories(tokens)
    with pytest.raises(UsageError, match="after `--`"):
        parse(["--broken"], ALL)
