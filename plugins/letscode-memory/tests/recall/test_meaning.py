"""Search by meaning."""

import shutil
from pathlib import Path

import pytest

OLD = "2020-01-01T000000Z"
TINY_MODEL = Path(__file__).parents[1] / "fixtures/tiny-model"
GREYHOUND = "Marta adopted a greyhound."


async def test_a_model_without_the_extra_is_explained_once(chat, note, crowd):
    note(OLD, GREYHOUND)
    user = await chat(config=f'embedding_model = "{TINY_MODEL}"')
    await user.say("who deploys?")
    assert GREYHOUND in await user.say("which greyhound?")
    assert user.ui.text.count("plugins install 'memory[semantic]'") == 1


class TestWithTheExtra:
    @pytest.fixture(autouse=True)
    def extra(self, note, filler):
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
        user = await chat(config=f'embedding_model = "{TINY_MODEL}"')
        assert GREYHOUND in await user.say("which dog?")
        assert f"the best match first:\n- {GREYHOUND}" in await user.run("/memory why")
        note(OLD, "Devon has a greyhound too.")
        answer = await user.use(action="search", text="dog")
        assert "Devon" in answer and "Marta" not in answer

    async def test_the_model_is_downloaded_only_after_a_yes(self, chat, hub):
        user = await chat(False)
        assert GREYHOUND not in await user.say("which dog?")
        await user.say("and now?")
        assert not hub and user.ui.text.count("searched by words") == 1
        later = await chat(True)
        await later.say("anything")
        assert not later.ui.questions
        assert "by meaning" in await later.run("/memory semantic")
        assert hub and GREYHOUND in await later.say("which dog?")

    async def test_a_damaged_model_falls_back_to_words(self, chat, tmp_path):
        shutil.copytree(TINY_MODEL, tmp_path / "model")
        (tmp_path / "model/model.onnx").write_text("junk")
        user = await chat(config=f'embedding_model = "{tmp_path / "model"}"')
        assert GREYHOUND in await user.say("which greyhound?")
        assert "cannot load" in user.ui.text
