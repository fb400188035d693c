"""Search of past conversations."""

from datetime import date

from letscode.testing import call

DECISION = "We will use SQS, because nobody wants to run a broker."


async def test_a_conversation_is_found_by_another_form_of_a_word(chat):
    past = await chat()
    await past.say("Welche Warteschlange?", "Для очереди берём SQS.")
    await past.agent.close()
    user = await chat()
    assert "SQS" in await user.run("/memory search Warteschlangen")
    assert "SQS" in await user.run("/memory search очередь")


async def test_a_conversation_is_found_with_its_date_and_session(chat, repository, teach):
    project = repository("app")
    session = await teach(project / "sub")
    user = await chat(cwd=project)
    answer = await user.use(action="search", text="What did we decide about the queue last week?")
    assert f"{date.today()}, session {session.id}" in answer and DECISION in answer
    with session.path.open("ab") as file:
        file.write(b"{torn")
    resumed = await chat(cwd=project / "sub", session=session.id)
    await resumed.say("And the cache?", "Varnish.")
    assert "Varnish" in await user.run("/memory search cache")


async def test_the_index_holds_no_secret_tool_output_or_deleted_session(chat, letscode_home):
    def stored():
        files = (letscode_home / ".letscode/cache").glob("conversations*/*")
        return b"".join(path.read_bytes() for path in files)

    past = await chat(yolo=True)
    prompt = "About zebrafish:\nthe password is hunter2\nand the other password is:\n\n`Tr0ub4dor`"
    await past.say(prompt, call("bash", command="echo OUT''PUT"))
    await past.agent.close()
    user = await chat()
    assert "About zebrafish" in await user.run("/memory search zebrafish password")
    assert not [word for word in (b"hunter2", b"r0ub4dor", b"OUTPUT") if word in stored()]
    past.agent.session.path.unlink()
    assert "No note or past conversation" in await user.run("/memory search zebrafish")
    assert b"ebrafish" not in stored()
