"""`harbor run` on a toy task, with our real wheel and a scripted model: make test-harbor"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from harbor.utils.trajectory_validator import TrajectoryValidator

from letscode import ProviderError, session_folder
from letscode.testing import ScriptedModel, ScriptedServer, call
from letscode_harbor import Letscode
from letscode_harbor.time_limit import seconds_to_work

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
VENV = Path(sys.prefix)
[WHEEL] = (VENV / "wheel").glob("letscode-*.whl")
SERVE = [
    call("write", path="/app/index.html", content="hello"),
    call("bash", command="python3 -m http.server 8123 --bind 127.0.0.1 &"),
    call("bash", command="until curl -s 127.0.0.1:8123; do sleep 0.1; done"),
]


def letscode(*arguments, **options):
    program = VENV / "bin/letscode"
    return subprocess.run([program, *arguments], capture_output=True, text=True, **options)


@pytest.fixture
def trial(tmp_path, letscode_home):
    def run(model, *options, goal=False):
        """Return the trial's folder, and what Harbor made of it."""
        agent = {"wheel": WHEEL, "constraints": ROOT / "constraints.txt", "goal": goal}
        offline = {
            "UV_OFFLINE": 1,
            "UV_FIND_LINKS": VENV / "dependencies",
            "UV_PYTHON_PREFERENCE": "only-system",
        }
        command = [
            *(VENV / "bin/harbor", "run", "--yes", "--path", HERE / "toy_task"),
            *("--agent", "letscode_harbor:Letscode", "--model", "openai/scripted"),
            *("--env", "local_environment:LocalEnvironment", "--jobs-dir", tmp_path / "jobs"),
            *(f"--ak={name}={value}" for name, value in agent.items()),
            *(f"--ae={name}={value}" for name, value in offline.items()),
            *options,
        ]
        with ScriptedServer(model) as server:
            env = {
                "PATH": f"{VENV / 'bin'}:{sys.base_prefix}/bin:{os.defpath}",
                "HOME": str(letscode_home),
                "PYTHONPATH": str(HERE),
                "HARBOR_TELEMETRY": "0",
                "LITELLM_LOCAL_MODEL_COST_MAP": "True",
                "OPENAI_BASE_URL": server.url,
                "OPENAI_API_KEY": "the-key-for-this-model",
                "GROQ_API_KEY": "a-key-for-another",
            }
            done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        [result] = (tmp_path / "jobs").glob("*/*/result.json")
        return result.parent, json.loads(result.read_text())

    return run


def valid_steps(trajectory):
    validator = TrajectoryValidator()
    assert validator.validate(trajectory), validator.errors
    return json.loads(trajectory.read_text())["steps"]


@pytest.mark.parametrize("goal", [True, False], ids=["goal", "prompt"])
def test_a_task_that_leaves_a_server_running_is_passed(trial, goal):
    if goal and "--goal" not in letscode("--help").stdout:
        pytest.skip("This wheel has no --goal.")
    look = call("bash", command="touch /logs/outside-the-project && env | grep -c _API_KEY")
    model = ScriptedModel(look, *SERVE, *["It is served."] * 5)
    folder, result = trial(model, goal=goal)
    assert result["exception_info"] is None
    assert result["verifier_result"]["rewards"] == {"reward": 1}
    steps = valid_steps(folder / "agent/trajectory.json")
    assert "Don't stop the server." in steps[0]["message"]
    replies = [step for step in steps if step["source"] == "agent"]
    assert replies[0]["observation"]["results"][0]["content"].startswith("0\n")
    assert replies[-1]["message"] == "It is served."
    used = result["agent_result"]
    assert used["n_input_tokens"] == sum(step["metrics"]["prompt_tokens"] for step in replies) > 0
    assert result["agent_info"]["version"] == WHEEL.name.split("-")[1]
    assert seconds_to_work(folder) == 108


def test_at_harbors_time_limit_the_work_stops_and_the_server_stays(trial):
    model = ScriptedModel(*SERVE, *[call("bash", command=f"sleep 2.{n}") for n in range(60)])
    folder, result = trial(model, "--agent-timeout-multiplier=0.125")
    assert result["exception_info"]["exception_type"] == "AgentTimeoutError"
    assert result["verifier_result"]["rewards"] == {"reward": 1}
    replies = [s for s in valid_steps(folder / "agent/trajectory.json") if s["source"] == "agent"]
    assert len(model.requests) - len(replies) in (0, 1) and seconds_to_work(folder) == 13


def test_a_failure_reaches_harbor_with_its_cause(trial):
    folder, result = trial(ScriptedModel(ProviderError("No such model here.", status=404)))
    assert "No such model here." in result["exception_info"]["exception_message"]
    assert result["verifier_result"]["rewards"] == {"reward": 0}
    assert len(valid_steps(folder / "agent/trajectory.json")) == 1


def test_the_command_line_and_the_keys(tmp_path, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "a-key")
    options = {"wheel": WHEEL, "max_time": 60, "max_cost": 2, "reasoning_effort": "high"}
    agent = Letscode(tmp_path, model_name="anthropic/claude-sonnet-5-6", **options)
    expected = {"--goal=-x 'y'", "--max-time=60", "--max-cost=2.0", "--thinking=high"}
    assert expected <= set(agent._arguments("-x 'y'"))
    assert agent._provider_variables() == {"ANTHROPIC_API_KEY": "a-key"}
    with pytest.raises(ValueError, match="wheel"):
        Letscode(tmp_path, model_name="anthropic/claude-sonnet-5-6")


@pytest.mark.parametrize(
    "sample", sorted((ROOT / "tests/fixtures/sessions").glob("*.jsonl")), ids=lambda path: path.stem
)
def test_every_stored_session_exports_as_valid_atif(sample, letscode_project):
    (folder := session_folder(letscode_project)).mkdir(parents=True)
    (folder / sample.name).write_bytes(sample.read_bytes())
    done = letscode("-p", "-c", "/export out.json", cwd=letscode_project, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr
    assert valid_steps(letscode_project / "out.json")
