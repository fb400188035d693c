"""How long a trial may take. Harbor does not tell an agent, so the trial's files are read."""

from pathlib import Path

from harbor.models.task.config import TaskConfig
from harbor.models.trial.config import TrialConfig

_SECONDS_TO_FINISH = 30


def seconds_to_work(trial_folder: Path) -> int | None:
    """Return Harbor's limit less the time to end in good order, or None if there is none."""
    try:
        trial = TrialConfig.model_validate_json((trial_folder / "config.json").read_text())
        task = TaskConfig.model_validate_toml(
            (trial.task.get_local_path() / "task.toml").read_text()
        )
    except (OSError, ValueError):
        return None
    base = trial.agent.override_timeout_sec or task.agent.timeout_sec
    if not base or task.steps:  # Each step of a task has a limit of its own.
        return None
    multiplier = trial.agent_timeout_multiplier or trial.timeout_multiplier
    limit = min(base, trial.agent.max_timeout_sec or base) * multiplier
    return int(max(limit - _SECONDS_TO_FINISH, limit * 0.9, 1))
