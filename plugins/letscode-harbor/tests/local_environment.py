"""A Harbor environment with no container: commands run here, inside isolated.sh."""

import asyncio
import contextlib
import os
import shutil
import signal
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

FOLDERS = ["/app", "/logs", "/tests", "/installed-agent"]
MARK = "STARTED_IN_THE_ENVIRONMENT"


class LocalEnvironment(BaseEnvironment):
    @staticmethod
    def type():
        return "local"

    @property
    def capabilities(self):
        return EnvironmentCapabilities()

    def _validate_definition(self):
        if not Path("/.isolated").exists():
            raise RuntimeError("This would write to the real /app. Run `make test-harbor`.")

    async def start(self, force_build):
        for folder in FOLDERS:
            shutil.rmtree(folder, ignore_errors=True)
        for folder in ("/app", "/logs/agent", "/logs/verifier", "/logs/artifacts"):
            Path(folder).mkdir(parents=True)

    async def stop(self, delete):
        """End what was started here, as the end of a container would."""
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if MARK.encode() in (process / "environ").read_bytes():
                    os.kill(int(process.name), signal.SIGKILL)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        own = {name: os.environ[name] for name in ("PATH", "HOME")} | {MARK: "1"}
        process = await asyncio.create_subprocess_exec(
            *("bash", "-c", command),
            cwd=cwd or "/app",
            env=own | (self._merge_env(env) or {}),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        out, err = await asyncio.wait_for(process.communicate(), timeout_sec)
        return ExecResult(stdout=out.decode(), stderr=err.decode(), return_code=process.returncode)

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, target_path)

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, target_dir, dirs_exist_ok=True)

    download_file, download_dir = upload_file, upload_dir
