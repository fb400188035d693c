"""The right note at the right moment: words, meaning, and what the work turns up."""

import shutil
from pathlib import Path

import pytest

from letscode import estimate_tokens
from letscode.testing import call

OLD = "2020-01-01T000000Z"
ONLY_RECALL = "inject_limit = 0"
TINY_MODEL = Path(__file__).parent / "fixtures/tiny-model"
GREYHOUND = "Marta adopted a greyhound."


@pytest.mark.parametrize(
    ("text", "prompt"),
    [
        ("Never call retryWithBackoff twice.", "fix retry_with_backoff"),
        ("HTTPClient is shared.", "which client?"),
        ("Die Datenbankmigration läuft nachts.", "Wann laufen Migrationen?"),
        ("Die Rechnung kommt per Post.", "Wo ist der Rechnungsexport?"),
        ("Тесты требуют базу.", "что с базой?"),
        ("La facturación es mensual.", "cambia la facturacion"),
        ("Deploys need two approvals.", "can I ship this?"),
    ],
)
async def test_a_note_is_found_by_other_forms_of_its_words(chat, note, text, prompt):
    note(OLD, text)
    note("other", "Unrelated.")
    sent = await (await chat(config=ONLY_RECALL)).say(prompt)
    assert text in sent and "Unrelated" not in sent


async def test_notes_that_were_saved_together_come_together(chat, note):
    note("2020-01-01T100000Z", "Invoices are rounded.")
    note("2020-01-01T100200Z", "Ingrid signs them off.")
    note("2020-01-01T150000Z", "Lunch is at noon.")
    sent = await (await chat(config=ONLY_RECALL)).say("invoice")
    assert "Ingrid" in sent and "Lunch" not in sent


async def test_small_talk_recalls_nothing_and_leaves_the_budget(chat, note, crowd):
    note(OLD, "Thanks to Go, builds are ahead of time.")
    user = await chat()
    sent = await user.say("Thanks, go ahead")
    assert "Service" not in sent and "Thanks to Go" not in sent
    assert "names no subject" in await user.run("/memory why")
    first = (await user.say("who deploys?")).count("Service")
    later = (await user.say("which team?")).count("Service") - first
    assert first > 100 and 0 < later < first / 2


@pytest.mark.parametrize(("ending", "recalled"), [("false", True), ("true", False)])
async def test_a_failure_brings_up_a_note(chat, note, ending, recalled):
    note(OLD, "ECONNREFUSED on 6379 means that Redis is not started.")
    user = await chat(config=ONLY_RECALL, yolo=True)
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
async def test_a_file_brings_up_the_notes_on_it(chat, note, letscode_project, text, recalled):
    (letscode_project / "src/pay").mkdir(parents=True)
    (letscode_project / "src/pay/tax.py").write_text("RATE = 1\n")
    note(OLD, text)
    user = await chat(config=ONLY_RECALL)
    assert ("Ingrid" in await user.say("carry on", call("read", path="src/pay/tax.py"))) == recalled
    assert ("the file src/pay/tax.py" in await user.run("/memory why")) == recalled
    if recalled:
        assert "Ingrid" in await (await chat(config=ONLY_RECALL)).say("see @src/pay/tax.py")


async def test_recall_on_work_is_capped_for_the_session(chat, note):
    for n in range(12):
        note(f"n{n}", f"file{n}.py " + "has a long story " * 8)
    user = await chat(config=ONLY_RECALL, window=8_000)
    await user.say("carry on", *(call("read", path=f"file{n}.py") for n in range(12)))
    work = [m for m in user.model.requests[-1].messages if "these results" in m.text]
    assert len(work) > 1 and sum(map(estimate_tokens, work)) < 8_000 * 0.08 * 0.7


async def test_a_model_without_the_extra_is_explained_once(chat, note, crowd):
    note(OLD, GREYHOUND)
    user = await chat(config=f'embedding_model = "{TINY_MODEL}"')
    await user.say("who deploys?")
    assert GREYHOUND in await user.say("which greyhound?")
    assert user.ui.text.count("plugins install 'memory[semantic]'") == 1


class TestWithTheExtra:
    @pytest.fixture(autouse=True)
    def extra(self, note):
        pytest.importorskip("onnxruntime")
        note(OLD, GREYHOUND)
        for n in range(5):
            note(f"202{n}-06-01T000000Z", f"Service {n} is old.")

    @pytest.fixture
    def hub(self, monkeypatch):
        fetched = []

        def download(model, name, local_dir, token):
            fetched.append(name)
            (local_dir / name).parent.mkdir(parents=True, exist_ok=True)
            source = "model.onnx" if name.endswith(".onnx") else name
            shutil.copy(TINY_MODEL / source, local_dir / name)

        monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
        return fetched

    async def test_notes_are_found_by_meaning_as_they_come_and_go(self, chat, note):
        user = await chat(config=f'{ONLY_RECALL}\nembedding_model = "{TINY_MODEL}"')
        sent = await user.say("which dog?")
        assert GREYHOUND in sent and "Service" not in sent
        note(OLD, "Devon has a greyhound too.")
        answer = await user.use(action="search", text="dog")
        assert "Devon" in answer and "Marta" not in answer

    async def test_the_model_is_downloaded_only_after_a_yes(self, chat, hub):
        user = await chat(False, config=ONLY_RECALL)
        assert GREYHOUND not in await user.say("which dog?")
        await user.say("and now?")
        assert not hub and user.ui.text.count("searched by words") == 1
        later = await chat(True, config=ONLY_RECALL)
        await later.say("anything")
        assert not later.ui.questions
        assert "by meaning" in await later.run("/memory semantic")
        assert hub and GREYHOUND in await later.say("which dog?")

    async def test_a_damaged_model_falls_back_to_words(self, chat, tmp_path):
        shutil.copytree(TINY_MODEL, tmp_path / "model")
        (tmp_path / "model/model.onnx").write_text("junk")
        user = await chat(config=f'{ONLY_RECALL}\nembedding_model = "{tmp_path / "model"}"')
        assert GREYHOUND in await user.say("which greyhound?")
        assert "cannot load" in user.ui.text
