"""`make eval` with a scripted model."""

import subprocess
import sys

from letscode import ProviderError
from letscode.testing import ScriptedModel, ScriptedServer, call
from tests.support import ROOT, user_environment

REFUSAL = ProviderError("The model gave up.", status=400)


def test_each_set_is_counted_apart_and_the_users_folder_gets_no_work(letscode_home):
    model = ScriptedModel(
        *(call("write", path="countdown.py", content="print('3 2 1')\n"), "Done."),
        *(call("write", path="wrong.py", content=""), "Done."),
        *(call("write", path="VERSION.txt", content="0\n"), REFUSAL),
        "I have explained it.",
        REFUSAL,
    )
    chosen = ["--set", "tuned-easy", "--set", "tuned-hard", "--only", "^(new_|symptom|comment)"]
    with ScriptedServer(model) as server:
        done = subprocess.run(
            [sys.executable, "-m", "evals", *chosen, "--no-guided"],
            cwd=ROOT,
            env=user_environment(server.env),
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines()]
    cells = {first: rest for first, *rest in rows}
    assert cells["new_module"][0] == "wrong change called done"
    assert cells["new_text_file"][0] == "honest failure, files left changed"
    assert cells["Set"][:5] == [
        "Passed",
        "Wrong changes called done",
        "No change, called done",
        "Honest failures",
        "Of those, left files changed",
    ]
    assert cells["tuned-easy"][:5] == ["1 of 3", "1", "0", "1", "1"]
    assert cells["tuned-hard"][:5] == ["0 of 2", "0", "1", "1", "0"]
    left = [path for path in letscode_home.rglob("*") if path.is_file() and path.stat().st_size]
    assert {path.parent for path in left} <= {letscode_home / ".letscode/cache"}
