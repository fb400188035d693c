"""Installs our own wheel in a task's container, and runs the task there as a goal."""

import asyncio
import contextlib
import json
import shlex
from pathlib import Path, PurePosixPath

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext, ModelUsage
from pydantic import Field, FilePath

from letscode_harbor.time_limit import seconds_to_work

_HOME = PurePosixPath("/installed-agent/letscode")
_PROGRAM = _HOME / "venv/bin/letscode"
_CONTAINER_FILES = ("install.sh", "run.sh", "stop.sh", "trial_plugin.py")
_PROVIDER_VARIABLES = ("API_KEY", "AUTH_TOKEN", "BASE_URL", "WORKSPACE_ID", "CUSTOM_HEADERS")
_STOP_SECONDS = 30
_JOBS_OUTLIVE_THE_RUN = (
    "Jobs that are running when you finish go on running. If the task needs a server to be up, "
    "leave it running as a job."
)


class LetscodeOptions(InstalledAgentOptions):
    wheel: FilePath = Field(description="The wheel of letscode to install.")
    constraints: FilePath | None = Field(None, description="Pins for its dependencies.")
    goal: bool = Field(True, description="Run the task as a goal, and not as a plain prompt.")
    max_time: int | None = Field(None, gt=0, description="Seconds. The default fits the task's.")
    max_turns: int | None = Field(None, gt=0, description="Requests to the model, for each task.")
    max_cost: float | None = Field(None, gt=0, description="US dollars, for each task.")


class Letscode(BaseInstalledAgent):
    capabilities = AgentCapabilities(atif=True, reasoning_effort=True)
    options_model = LetscodeOptions
    options: LetscodeOptions

    @staticmethod
    def name() -> str:
        return "letscode"

    def get_version_command(self) -> str:
        return f"{_PROGRAM} --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    async def install(self, environment: BaseEnvironment) -> None:
        """Install the uploaded wheel. The package index has another program under this name."""
        self._provider()  # A mistake is better told before the install than after it.
        await self.ensure_system_dependencies(environment, ("bash", "curl", "git"))
        await self.exec_as_root(environment, f"mkdir -p {_HOME}")
        wheel, constraints = self.options.wheel, self.options.constraints
        own = [Path(__file__).with_name("container") / name for name in _CONTAINER_FILES]
        for file in (*own, wheel):
            await environment.upload_file(file, str(_HOME / file.name))
        arguments = [str(_HOME / wheel.name)]
        if constraints:
            await environment.upload_file(constraints, str(_HOME / "constraints.txt"))
            arguments += ["--constraints", str(_HOME / "constraints.txt")]
        await self.exec_as_root(environment, _script("install.sh", *arguments))

    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        logs = str(self.environment_logs_dir)
        arguments = self._arguments(self.render_instruction(instruction))
        command = _script("run.sh", logs, str(_PROGRAM), *arguments)
        try:
            await self.exec_as_agent(environment, command, env=self._provider_variables())
        except asyncio.CancelledError:
            # Harbor's time is up. Left alone, letscode would work on while the task is verified.
            with contextlib.suppress(RuntimeError):
                stop = _script("stop.sh", logs)
                await self.exec_as_agent(environment, stop, timeout_sec=_STOP_SECONDS)
            raise

    def populate_context_post_run(self, context: AgentContext) -> None:
        """Report what every request used, with those of summaries and helpers."""
        with contextlib.suppress(FileNotFoundError):  # No request was answered.
            used = json.loads((self.logs_dir / "usage.json").read_text())
            context.model_usage = {name: ModelUsage(**usage) for name, usage in used.items()}
            usages = context.model_usage.values()
            context.n_input_tokens = sum(usage.n_input_tokens for usage in usages)
            context.n_cache_tokens = sum(usage.n_cache_tokens for usage in usages)
            context.n_output_tokens = sum(usage.n_output_tokens for usage in usages)
            costs = [usage.cost_usd for usage in usages]
            context.cost_usd = None if None in costs else sum(costs)

    def _arguments(self, task: str) -> list[str]:
        options = self.options
        flags = {
            "model": self.model_name,
            "plugin": _HOME / "trial_plugin.py",
            "append-system": _JOBS_OUTLIVE_THE_RUN,
            "thinking": "off" if options.reasoning_effort == "none" else options.reasoning_effort,
            "max-turns": options.max_turns,
            "max-cost": options.max_cost,
        }
        if options.goal:
            seconds = options.max_time or seconds_to_work(self.logs_dir.parent)
            flags |= {"goal": task, "max-time": seconds}
        given = [f"--{name}={value}" for name, value in flags.items() if value is not None]
        # The container is the sandbox, and nobody is there to approve anything.
        return ["--print", "--yolo", *given, *([] if options.goal else ["--", task])]

    def _provider(self) -> str:
        provider, slash, _ = (self.model_name or "").partition("/")
        if not slash:
            raise ValueError("Name the model with its provider, as in anthropic/claude-sonnet-5-6.")
        return provider

    def _provider_variables(self) -> dict[str, str]:
        """Pick the key and the address of the model's provider. No other enters the container."""
        names = [f"{self._provider().upper()}_{ending}" for ending in _PROVIDER_VARIABLES]
        names += ["GOOGLE_API_KEY"] if self._provider() == "gemini" else []
        return {name: value for name in names if (value := self._get_env(name))}


def _script(name: str, *arguments: str) -> str:
    return shlex.join(["bash", str(_HOME / name), *arguments])
