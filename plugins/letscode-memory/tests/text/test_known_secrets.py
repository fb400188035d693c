"""A value that letscode masks is never stored in a note, though the filter sees nothing in it."""

import pytest

from letscode.testing import call
from letscode_memory.text.credentials import credential_in

PHRASE = "correct-horse-battery"


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def stored(folder, value):
    return [path for path in folder.rglob("*") if path.is_file() and value in path.read_text()]


@pytest.mark.parametrize(
    ("file", "line", "value"),
    [
        ("{project}/.env", "DB_PASSWORD={}", PHRASE),
        ("{project}/.env", "DB_PASSWORD={}", "sunshine"),
        ("{project}/.env", "DATABASE_URL=postgres://me:{}@db/shop", "sunshine"),
        ("{project}/services/door/.env", "DOOR_PIN={}", "4821"),
        ("{home}/.npmrc", "//registry.example/:_authToken={}", PHRASE),
    ],
)
async def test_neither_the_user_nor_the_model_can_save_one(
    chat, folder, letscode_home, letscode_project, tmp_path, file, line, value
):
    put(tmp_path / file.format(project=letscode_project, home=letscode_home), line.format(value))
    text = f"Staging lets you in with {value}."
    assert credential_in(text) is None
    user = await chat()
    assert "holds the value of [secret:" in await user.run(f"/remember {text}")
    for part in ("text", "name", "description"):
        assert "Not saved" in await user.use(action="save", **{"text": "A fact.", part: text})
    assert not stored(folder, value)


async def test_an_edit_cannot_add_one_even_to_the_header(chat, folder, letscode_project, note):
    put(letscode_project / ".env", f"DB_PASSWORD={PHRASE}")
    note("vpn", "Staging needs the VPN.")
    user = await chat(f"---\nsession: {PHRASE}\n---\nStaging needs the VPN.", False)
    assert "Not saved" in await user.run("/memory edit vpn")
    assert not stored(folder, PHRASE)


async def test_a_proposal_is_dropped_once_it_is_known_to_hold_one(chat, folder, letscode_project):
    user = await chat()
    await user.say("go", call("memory", action="save", text=f"Staging lets in {PHRASE}."))
    assert stored(folder, PHRASE)
    put(letscode_project / ".env", f"DB_PASSWORD={PHRASE}")
    assert "Not saved" in await user.run("/memory accept all")
    assert not stored(folder, PHRASE)


async def test_stand_in_passwords_do_not_keep_out_ordinary_notes(chat, letscode_project):
    lines = ("DB_PASSWORD=app", f"MQ_PASSWORD={letscode_project.name}", "UI_PASSWORD=ship")
    put(letscode_project / ".env", "\n".join(lines))
    user = await chat()
    assert "Saved" in await user.run(f"/remember The {letscode_project.name} app does shipping.")
