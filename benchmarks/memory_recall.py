"""How often the note that a prompt needs reaches the model, and how well secrets are told."""

import asyncio
import itertools
import os
import random
import re
import shlex
import string
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import letscode
from letscode.testing import RecordingUI, ScriptedModel, call
from letscode_memory.text.credentials import credential_in
from tests.support import put

SETS = Path(__file__).parent / "recall_sets"
# 2,500 tokens would hold most of these short notes, so the windows leave room for only a part.
WINDOWS = {"chat": 18_000, "chat_held_out": 9_500, "coding": 24_000, "coding_held_out": 14_000}


def sittings(name):
    text = re.sub(r"(?m)^#.*\n", "", (SETS / f"{name}.txt").read_text())
    return [block.splitlines() for block in text.strip().split("\n\n")]


def write_notes(folder, name):
    """Write a set. Returns each prompt with its note and the failure that follows."""
    cases, text = [], ""
    everything = sittings(name)
    random.Random(0).shuffle(everything)
    for number, sitting in enumerate(everything):
        moment = datetime(2025, 1, 6, 9, tzinfo=UTC) + timedelta(days=11 * number)
        for line in sitting:
            if line.startswith("? "):
                cases.append([line[2:], text, ""])
            elif line.startswith("! "):
                cases[-1][-1] = line[2:].replace(r"\n", "\n")
            else:
                kind, text = re.fullmatch(r"(?:(user|feedback): )?(.*)", line).groups("project")
                moment += timedelta(minutes=1)
                put(folder / f"{moment:%Y-%m-%dT%H%M%SZ}.md", f"---\ntype: {kind}\n---\n{text}\n")
    return cases


async def measure(home, name):
    counts = Counter()
    cases = write_notes(home / ".letscode/memory", name)
    for prompt, note, failure in cases:
        replies = [call("bash", command=f"echo {shlex.quote(failure)}; false")] if failure else []
        model = ScriptedModel(*replies, window=WINDOWS[name])
        options = {"installed": False, "no_session": True, "yolo": True, "ui": RecordingUI()}
        async with letscode.create_agent(home, plugins=[model, "memory"], **options) as agent:
            await agent.prompt(prompt)
        assert "not meaning" not in options["ui"].text, options["ui"].text
        sent = [message.text for message in model.requests[-1].messages if message.kind == "memory"]
        counts["prompts"] += 1
        counts["hits"] += note in "\n".join(sent)
        counts["sent"] += "\n".join(sent).count("\n- ") / len(cases)
        counts["tokens"] += letscode.estimate_tokens("\n".join(sent)) / len(cases)
    counts["notes"] = len(list(home.glob(".letscode/memory/2*.md")))
    return counts


def recall(name, config):
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, HOME=home):
        put(Path(home, ".letscode/config.toml"), f"[memory]\n{config}\n")
        return asyncio.run(measure(Path(home), name))


def embedding_model():
    from huggingface_hub import hf_hub_download

    from letscode_memory.recall.meaning import HUB_FILES, HUB_MODEL

    paths = {name: hf_hub_download(HUB_MODEL, name) for name in HUB_FILES}
    return Path(paths["tokenizer.json"]).parent


def secrets(name):
    """List each line of a set, and whether it holds a secret."""
    chance = random.Random(0)

    def made_up(found):
        letters = "0123456789abcdef" if found[1] else string.ascii_letters + string.digits
        return "".join(chance.choices(letters, k=int(found[2])))

    lines = sittings(name)[0]
    return [(re.sub(r"\{(h?)(\d+)\}", made_up, line[2:]), line[0] == "+") for line in lines]


def report(row):
    configs = {"By words": "semantic = false"}
    if find_spec("onnxruntime"):
        configs["With the extra"] = f'embedding_model = "{embedding_model()}"'
    row("Needed note sent", "Set", "Notes", "Prompts", "Notes sent", "Tokens")
    row(*["---"] * 6)
    for (label, config), name in itertools.product(configs.items(), WINDOWS):
        counts = recall(name, config)
        share = f"{counts['hits']} of {counts['prompts']}"
        row(label, name, str(counts["notes"]), share, counts["sent"], counts["tokens"])
    print()
    row("Filter of secrets", "Secrets refused", "Ordinary sentences refused")
    row(*["---"] * 3)
    for label, name in (("Tuned on", "secrets"), ("Held out", "secrets_held_out")):
        refused = {True: [], False: []}
        for text, is_secret in secrets(name):
            refused[is_secret].append(bool(credential_in(text)))
        row(label, *(f"{sum(found)} of {len(found)}" for found in refused.values()))
