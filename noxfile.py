"""The tests on every supported Python: `pipx run nox`."""

from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"


@nox.session(python=["3.11", "3.12", "3.13"])
def tests(session: nox.Session) -> None:
    folders = [path.parent for path in Path("plugins").glob("*/pyproject.toml")]
    plugins = [f"--editable={folder}" for folder in folders if folder.name != "letscode-harbor"]
    session.install("-c", "constraints.txt", "--editable=.[dev]", *plugins)
    session.run("pytest", "-q", "-n", "auto", *session.posargs)
