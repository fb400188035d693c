"""What holds for every test, of the core and of the plugins."""

import asyncio
import gc
import itertools
import tempfile
import time

import hypothesis
import pytest
from hypothesis.internal.conjecture import providers

# With Python's 700, the collector would go through all the tests' objects again and again.
gc.set_threshold(50_000)
_numbers = itertools.count()

hypothesis.settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("repeatable")
# Or it would draw on the constants of whichever modules the earlier tests happened to import.
providers.is_local_module_file = lambda _: False


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _own_temporary_folder(tmp_path_factory):
    """Keep commands' logs out of the machine's folder, where they would slow every later run."""
    folder = str(tmp_path_factory.mktemp("tmp"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", folder)
        patch.setattr(tempfile, "tempdir", folder)
        yield


@pytest.fixture(scope="session", autouse=True)
def _whole_orientation():
    """The system prompt leaves out facts that are slow to come, so its size would vary by load."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("letscode.builtin.base_prompt.orientation._LOCAL_SECONDS", 30)
        yield


@pytest.fixture
def small_sandbox(tmp_path, monkeypatch):
    """Leave /tmp out of the sandbox: a run in a copy would need a rule for each folder there."""
    monkeypatch.setattr("letscode.builtin.permissions.places._TEMPORARY", (tmp_path,))


@pytest.fixture
def tmp_path(tmp_path):
    """Give a path that no test has had. pytest removes a test's folder, and uses its name again."""
    (folder := tmp_path / str(next(_numbers))).mkdir()
    return folder


class Clock:
    """`time.monotonic`, which asyncio reads too, with a way to put it forward."""

    def __init__(self):
        self._real, self._ahead = time.monotonic, 0

    def __call__(self):
        return self._real() + self._ahead

    def skip(self, seconds):
        """Jump ahead, as if the process had been suspended."""
        self._ahead += seconds

    async def run_ahead(self, seconds):
        """Let the time pass in small steps, with a turn of the event loop after each."""
        for _ in range(round(seconds * 20)):
            self.skip(1 / 20)
            await asyncio.sleep(0)


@pytest.fixture
def clock(monkeypatch):
    """Let a test pass a time limit that is too long for a slow machine to reach by itself."""
    monkeypatch.setattr(time, "monotonic", clock := Clock())
    return clock
