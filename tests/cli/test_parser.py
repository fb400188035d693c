import itertools
from pathlib import Path

import pytest

from letscode import CliRegistry, UsageError
from letscode.cli.parser import early_flags, parse
from letscode.cli.subcommands import find_subcommand
from letscode.config.flags import FLAGS, python_name
from letscode.core.commands import Flag

ODD_SWITCHES = [Flag(name, "") for name in ("--from", "--message", "--2fa", "--a.b", "-x")]
ALL = [*FLAGS, *ODD_SWITCHES, Flag("--deny", "", list[str]), Flag("--schema", "", Path)]
WORDS = ["go", "", " ", "true", "None", "a=b", "1", '["a"]', '{"a": 1}', "help", "-1", "é\n"]


@pytest.mark.parametrize("strict", [False, True])
def test_words_stay_as_typed_among_any_switches(strict):
    switches = [flag for flag in ALL if flag.type is bool][-len(WORDS) :]
    tokens = [*itertools.chain(*zip((flag.name for flag in switches), WORDS, strict=True))]
    flags = dict.fromkeys(map(python_name, switches), True)
    line = parse([*tokens, "--", "-p", "--"], ALL, strict=strict)
    assert line == (WORDS, ["-p", "--"], flags)


@pytest.mark.parametrize("line", ["-C d", "-Cd", "-C=d", "-pC d", "-cpCd", "-mCodestral -C d"])
def test_the_folder_is_found_early_however_it_is_spelt(line):
    assert early_flags(["--deny", "x", *line.split()])["C"] == ["d"]


def test_a_flag_may_be_written_with_underscores():
    assert parse(["--no_tools", "--base_url=x"], ALL).flags == {"no_tools": True, "base_url": "x"}


def test_values_and_messages_may_start_with_a_dash():
    tokens = ["--deny", "-x y", "--schema", "-a b", "-m", "- m", "--worktree", "-Cx is odd"]
    flags = {"deny": ["-x y"], "schema": Path("-a b"), "model": "- m", "worktree": ""}
    assert parse(tokens, ALL) == (["-Cx is odd"], [], flags) and "C" not in early_flags(tokens)
    with pytest.raises(UsageError, match="after `--`"):
        parse(["--broken"], ALL, strict=True)


def tally(
    ctx: "NotImported",  # noqa: F821
    folder: "Path | None" = None,
    *,
    json=False,
    count: int = 1,
):
    pass


def subcommand(line):
    registry = CliRegistry()
    registry.command("tally", tally)
    return find_subcommand(parse(line.split(), ALL), registry)


@pytest.mark.parametrize(
    ("line", "values", "named"),
    [
        ("tally", [], {}),
        ("-m x tally -j --debug", [], {"json": True}),
        ("tally --count 3 here --json", [Path("here")], {"count": 3, "json": True}),
        ("tally --json -- -odd", [Path("-odd")], {"json": True}),
        ("tally -c", [], {}),
    ],
)
def test_a_subcommand_has_options_of_its_own(line, values, named):
    found = subcommand(line)
    assert (found.values, found.named) == (values, named)


@pytest.mark.parametrize("line", ["tally --count many", "tally --count", "tally --jsno"])
def test_a_wrong_option_is_a_usage_error(line):
    with pytest.raises(UsageError, match="letscode tally --help"):
        subcommand(line)


def test_a_sentence_that_starts_like_a_subcommand_is_none():
    assert subcommand("tally the votes") is None
