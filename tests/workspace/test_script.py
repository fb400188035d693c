import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from letscode.workspace.shell.script import Script, Word

PIECES = [*"'\"`\\$(){}<>|&;#\n =*-", "a", "sh -c ", "eval ", "env ", "<<E\n", "\nE\n", "é"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_parsed_and_cannot_hide_the_line_before_it(noise):
    script = Script(f"git push\n{noise}")
    assert script.unclear or any(part.written.startswith("git push") for part in script.parts)


def test_a_very_long_chain_is_read_whole():
    script = Script("ls && " * 25_000 + "git >log push")
    assert len(script.parts) == 25_001 and not script.unclear
    assert script.parts[-1].written == "git push"


@pytest.mark.parametrize(
    "command",
    ["$(" * 25_000 + ")" * 25_000, "sudo " * 100 + "ls", "sudo -u eval " * 40, "a" * 1_000_001],
    ids=["depth", "wrappers", "rereading", "length"],
)
def test_a_command_past_a_limit_is_unclear(command):
    assert Script(command).unclear


@pytest.mark.parametrize(
    ("command", "has_pipe"),
    [
        ("a | b", True),
        ("cat <<E | b\nx\nE", True),
        ("sh -c 'a | b'", True),
        ("a || grep 'b|c' >| d # e | f", False),
        ("cat <<E\na | b\nE", False),
        ("case x in a|b) ls;; esac", False),
    ],
)
def test_only_a_pipeline_is_a_pipe(command, has_pipe):
    assert Script(command).has_pipe == has_pipe


def test_a_glob_loses_its_quotes_too():
    assert Script("rm 'my dir'/*").parts[0].words[1] == Word("my dir/*", certain=False)
