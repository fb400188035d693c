"""The official client scenarios of the Model Context Protocol, against the `letscode` command.

`make conformance` runs them all, and `make conformance ARGS="initialize tools_call"` some.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

SUITE, VERSION = "@modelcontextprotocol/conformance", "0.2.0-alpha.12"
HERE = Path(__file__).parent
FOLDER = Path(sys.prefix) / "conformance" / VERSION
PROGRAM = FOLDER / "node_modules" / SUITE / "dist" / "index.js"
PATIENCE_MILLISECONDS = 180_000
# These are run only when they are named.
KNOWN_TO_FAIL = (
    # These extensions are not implemented.
    *("auth/dpop", "auth/dpop-nonce", "auth/wif-jwt-bearer"),
    # The SDK refuses a result of the 2026-07-28 revision that lacks `resultType`.
    "sep-2322-client-request-state",
    # `$schema` is taken out of a tool's schema before the model sees it.
    "json-schema-2020-12-preservation",
)


def install():
    if not (shutil.which("node") and shutil.which("npm")):
        sys.exit("The conformance suite needs npm and Node.js 20.6 or newer on PATH.")
    if not PROGRAM.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        flags = ["--prefix", FOLDER, "--ignore-scripts", "--no-audit", "--loglevel=error"]
        subprocess.run(["npm", "install", *flags, f"{SUITE}@{VERSION}"], check=True)


def suite(*words):
    return subprocess.run(
        ["node", "--import", (HERE / "preload.mjs").as_uri(), PROGRAM, *words],
        # The suite splits its command at spaces, and gives it to a shell.
        env=os.environ | {"PYTHON": sys.executable, "CLIENT": str(HERE / "client.py")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def passes(scenario):
    """The suite's verdict, for which a warning or a client's error is a failure too."""
    limit = f"--timeout={PATIENCE_MILLISECONDS}"
    run = suite("client", "--scenario", scenario, limit, "--command", '"$PYTHON" "$CLIENT"')
    passed = run.returncode == 0 and "OVERALL: PASSED" in run.stdout
    print(f"{'passed' if passed else 'FAILED'}  {scenario}", flush=True)
    if not passed:
        print(run.stdout, file=sys.stderr, flush=True)
    return passed


def main():
    install()
    listing = suite("list", "--client").stdout
    listed = re.findall(r"^ +- (\S+)", listing, re.MULTILINE)
    scenarios = sys.argv[1:] or [name for name in listed if name not in KNOWN_TO_FAIL]
    if not scenarios:
        sys.exit(f"The suite lists no scenario:\n{listing}")
    verdicts = [passes(scenario) for scenario in scenarios]
    print(f"{verdicts.count(True)} passed, {verdicts.count(False)} failed")
    if not sys.argv[1:]:
        print(f"Not run, and known to fail: {', '.join(KNOWN_TO_FAIL)}")
    return 0 if all(verdicts) else 1


sys.exit(main())
