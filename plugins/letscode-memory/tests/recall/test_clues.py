"""Which notes a failure or a file recalls."""

import pytest

from letscode import estimate_tokens
from letscode.testing import call

OLD = "2020-01-01T000000Z"


@pytest.mark.parametrize(
    ("ending", "recalled"), [("false", True), ("false | tail", True), ("true", False)]
)
async def test_a_failure_brings_up_a_note(chat, note, filler, ending, recalled):
    note(OLD, "ECONNREFUSED on 6379 means that Redis is not started.")
    user = await chat(yolo=True)
    run = call("bash", command=f"echo 'Error: connect ECONN''REFUSED :63''79'; {ending}")
    assert ("Redis" in await user.say("carry on", run, call("read", path="none"))) == recalled
    assert ("Recalled for the failure of" in await user.run("/memory why")) == recalled
    assert user.prefix_survived()


@pytest.mark.parametrize(
    ("text", "recalled"),
    [
        ("---\nevidence: src/pay/tax.py\n---\nAsk Ingrid.", True),
        ("Ask Ingrid before changing tax.py.", True),
        ("Ask Ingrid about anything in src/pay/.", True),
        ("Ask Ingrid about lib/tax.py.", False),
    ],
)
async def test_a_file_brings_up_the_notes_on_it(
    chat, note, filler, letscode_project, text, recalled
):
    (letscode_project / "src/pay").mkdir(parents=True)
    (letscode_project / "src/pay/tax.py").write_text("RATE = 1\n")
    note(OLD, text)
    user = await chat()
    assert ("Ingrid" in await user.say("carry on", call("read", path="src/pay/tax.py"))) == recalled
    assert ("the file src/pay/tax.py" in await user.run("/memory why")) == recalled
    if recalled:
        assert "Ingrid" in await (await chat()).say("see @src/pay/tax.py")


async def test_recall_on_work_is_capped_for_the_session(chat, note, filler):
    for n in range(12):
        note(f"n{n}", f"file{n}.py " + "has a long story " * 8)
    user = await chat(window=8_000)
    await user.say("carry on", *(call("read", path=f"file{n}.py") for n in range(12)))
    work = [m for m in user.model.requests[-1].messages if "these results" in m.text]
    assert len(work) > 1 and sum(map(estimate_tokens, work)) < 8_000 * 0.08 * 0.7
