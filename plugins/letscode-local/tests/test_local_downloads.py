import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import rattler
from rattler.exceptions import SolverError

from letscode import LetscodeError, UsageError
from letscode.testing import RecordingUI

WEIGHTS = b"GGUF" + b"0123456789" * 200_000


def kept():
    folder = Path.home() / ".letscode/local/models/acme/coder"
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*.gguf*")}


async def test_it_states_the_size_asks_once_and_then_works_offline(hub, launch):
    hub.files = {"coder-Q4_K_M.gguf": WEIGHTS, "coder-Q8_0.gguf": b"GGUF"}
    ui = RecordingUI(True)
    agent = await launch(ui, local=True, model="acme/coder")
    assert (await agent.prompt("hi")).text.startswith("from")
    assert "coder-Q4_K_M from acme/coder (2 MB)" in ui.questions[0]
    assert "100%" in ui.text
    assert "download" not in agent.labels
    assert kept() == {"coder-Q4_K_M.gguf": WEIGHTS}
    hub.requests.clear()
    await (await launch(model=agent.model.name)).ensure_model()
    assert not hub.requests


@pytest.mark.parametrize(
    ("ui", "message"),
    [(RecordingUI(False), "not downloaded"), (RecordingUI(interactive=False), "2 MB.*--yes")],
)
async def test_without_a_yes_nothing_is_downloaded(hub, launch, ui, message):
    hub.files = {"coder-Q4_K_M.gguf": WEIGHTS}
    with pytest.raises(UsageError, match=message):
        await (await launch(ui, model="local/acme/coder")).ensure_model()
    assert not kept()


@pytest.mark.parametrize("ranges", [True, False])
async def test_a_broken_download_is_continued(hub, launch, ranges):
    hub.files, hub.budget, hub.ranges = {"coder-Q4_K_M.gguf": WEIGHTS}, 1_000_000, ranges
    agent = await launch(model="local/acme/coder", yes=True)
    with pytest.raises(LetscodeError, match=r"stopped at 1 MB of 2 MB(.|\n)*Try again"):
        await agent.ensure_model()
    hub.budget = None
    await agent.ensure_model()
    assert hub.requests[-1][1] == "bytes=1000000-"
    assert kept() == hub.files


@pytest.mark.parametrize("corrupt", [bytes.lower, lambda data: data * 2])
async def test_a_damaged_download_is_never_used(hub, launch, corrupt):
    hub.files, hub.corrupt = {"coder-Q4_K_M.gguf": WEIGHTS}, corrupt
    with pytest.raises(LetscodeError, match="damaged"):
        await (await launch(model="local/acme/coder", yes=True)).ensure_model()
    assert not kept()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("acme/coder:q4_k_m", ["c-Q4_K_M.gguf"]),
        ("hf.co/acme/coder:UD-Q4_K_M", ["c-UD-Q4_K_M.gguf"]),
        ("acme/coder:F16", ["c.F16.gguf"]),
        ("acme/coder:c-BF16.gguf", ["c-BF16.gguf"]),
        ("acme/coder:Q8_0", [f"Q8_0/c-Q8_0-0000{n}-of-00002.gguf" for n in (1, 2)]),
    ],
)
async def test_a_quantisation_selects_its_files(hub, starts, launch, name, expected):
    names = ["c-UD-Q4_K_M", "c-Q4_K_M", "c-BF16", "c.F16", "mmproj-F16", "../F16"]
    names += [f"Q8_0/c-Q8_0-0000{n}-of-00002" for n in (2, 1)]
    hub.files = {f"{name}.gguf": b"GGUF" for name in names}
    await (await launch(local=True, model=name, yes=True)).ensure_model()
    assert sorted(kept()) == expected
    assert starts()[0]["argv"][2].endswith(expected[0])


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("acme/missing", [], "not on Hugging Face"),
        ("acme/coder", ["model.safetensors"], "no GGUF model"),
        ("acme/coder:Q2_K", ["c-Q5_0.gguf", "c-Q8_0.gguf"], "no Q2_K.*c-Q5_0, c-Q8_0"),
    ],
)
async def test_a_wrong_repository_is_explained(hub, launch, name, files, message):
    hub.files = dict.fromkeys(files, b"GGUF")
    with pytest.raises(UsageError, match=message):
        await (await launch(local=True, model=name, yes=True)).ensure_model()


async def test_a_full_disk_is_found_before_the_download(hub, launch, monkeypatch):
    hub.files = {"coder-Q4_K_M.gguf": WEIGHTS}
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    with pytest.raises(LetscodeError, match="has 1 MB free"):
        await (await launch(model="local/acme/coder", yes=True)).ensure_model()


@pytest.mark.parametrize(("gib", "size"), [(4, "2B"), (8, "4B"), (16, "9B"), (64, "35B")])
async def test_the_default_fits_the_memory_whatever_the_config_names(
    hub, launch, monkeypatch, gib, size
):
    hub.files = {"m-UD-Q4_K_M.gguf": b"GGUF"}
    monkeypatch.setattr("letscode_local.machine.memory", lambda: gib << 30)
    monkeypatch.setenv("LETSCODE_MODEL", "openai/gpt-5")
    for flags in ({"local": True}, {"model": "local/default"}):
        model = await (await launch(yes=True, **flags)).ensure_model()
        assert model.name.startswith("local/unsloth/")
        assert f"-{size}-" in model.name


@pytest.fixture
def channel(hub, monkeypatch):
    """conda-forge, holding the stand-in server, on a machine with none on PATH."""
    program = shutil.which("llama-server")
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setattr("letscode_local.machine.computes_on_x86", lambda: False)
    channel = SimpleNamespace(specs=[], installs=0, cuda=True, broken=False)

    async def solve(sources, specs, *rest, **options):
        assert sources == ["conda-forge"]
        channel.specs += specs
        if "cuda" in specs[0] and not channel.cuda:
            raise SolverError("no candidates")
        name = rattler.PackageName(specs[0].split()[0])
        return [SimpleNamespace(name=name, version="1", build="b", size=5_000_000)]

    async def install(records, prefix, **options):
        channel.installs += 1
        (prefix / "bin").mkdir(parents=True)
        shutil.copy(program, prefix / "bin")
        if channel.broken:
            raise RuntimeError("connection reset")

    monkeypatch.setattr(rattler, "solve", solve)
    monkeypatch.setattr(rattler, "install", install)
    Path("tiny.gguf").write_text("GGUF")
    return channel


async def test_llama_cpp_is_installed_once_and_a_half_install_is_not_trusted(channel, launch):
    ui = RecordingUI(True, True)
    agent = await launch(ui, local=True, model="tiny.gguf")
    channel.broken = True
    with pytest.raises(LetscodeError, match=r"connection reset\n.*on PATH"):
        await agent.ensure_model()
    channel.broken = False
    await agent.ensure_model()
    await (await launch(local=True, model="tiny.gguf")).ensure_model()
    assert channel.installs == 2
    assert "(5 MB)" in ui.questions[0]


@pytest.mark.parametrize(("suits", "builds"), [(True, ["cuda*"]), (False, ["cuda*", "cpu*"])])
async def test_a_cuda_build_is_preferred(channel, launch, monkeypatch, suits, builds):
    monkeypatch.setenv("CONDA_OVERRIDE_CUDA", "12.9")
    channel.cuda = suits
    await (await launch(local=True, model="tiny.gguf", yes=True)).ensure_model()
    assert [spec.split()[-1] for spec in channel.specs] == builds
