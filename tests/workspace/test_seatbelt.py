"""The text of the macOS profile."""

from pathlib import Path

from letscode import Limits, Sandbox
from letscode.workspace.sandbox.origin import Origin
from letscode.workspace.sandbox.seatbelt import seatbelt_command

PROJECT = Path("/Users/me/a.b")
LIMITS = Limits(
    projects=(PROJECT,),
    settings=(PROJECT / ".claude",),
    private=lambda: [Path("/Users/me/.ssh/id")],
    unreadable=(("/Users/me/x(/|$)", "$"),),
    unwritable=(("/Users/me/y(/|$)", ".*/z"),),
    judge_host=print,
)


def profile(sandbox):
    """Give its rules, with the parameters filled in."""
    _, _, text, *words = seatbelt_command(Origin("", sandbox, Path("/scratch")), {3128})
    for name, _, value in (word.partition("=") for word in words[1::2]):
        text = text.replace(f'(param "{name}")', value)
    return text


def test_a_profile_for_reads_alone_denies_nothing_else():
    sandbox = Sandbox((Path("/"),), limits=Limits(unreadable=LIMITS.unreadable))
    text = seatbelt_command(Origin("", sandbox, only_denials=True), set())[2]
    assert text.count("(deny") == text.count("(deny file-read-data") == 1


def test_a_path_cannot_change_the_profile():
    odd = Path('/a") (allow default')
    sandbox = Sandbox((odd,), limits=Limits((odd,), (odd,), lambda: [odd]))
    text = seatbelt_command(Origin("", sandbox), set())[2]
    assert text.count("allow default") == 1 and text.count("(") == text.count(")")


def test_the_default_policy_comes_in_an_order_in_which_it_holds():
    text = profile(Sandbox((PROJECT, Path("/private/tmp")), limits=LIMITS))
    for rule in (
        '(allow process-exec (with no-sandbox) (literal "/bin/ps"))',
        "(deny file-write*)",
        "tmp/sh-thd",
        "xcrun_db",
        f"(allow file-write* (subpath {PROJECT})",
        r"(deny file-write* (regex ^/Users/me/a\.b(/.*)?\.git",
        f"(deny file-write* (subpath {PROJECT}/.claude))",
        "(deny file-read-data file-write* (subpath /Users/me/.ssh/id))",
        "(deny file-read-data (require-all (regex ^/Users/me/x(/|$)) (require-not (regex ^$))))",
        "(deny file-write* (require-all (regex ^/Users/me/y(/|$)) (require-not (regex ^.*/z))))",
        '(deny network-outbound (remote ip "*:*"))',
        '(allow network-outbound (remote ip "localhost:*"))',
        '(deny network-outbound (remote ip "localhost:3128"))',
        "(deny signal)",
        "(deny network-outbound (remote unix-socket))",
        f"(allow network-outbound (subpath {PROJECT}) (subpath /scratch))",
    ):
        assert rule in text
        text = text.partition(rule)[2]


def test_plan_mode_has_no_network_and_no_name_server():
    text = profile(Sandbox((), limits=LIMITS))
    assert '(remote ip "*:*")' in text and "localhost" not in text and "mDNS" not in text
    assert "mDNS" in profile(Sandbox((PROJECT,), limits=Limits()))
