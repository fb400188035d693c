#!/bin/bash
# install.sh WHEEL [OPTION...]: installs letscode beside this script, and nothing outside it.
set -euo pipefail
here=$(dirname "$0")
uv=$(command -v uv) || {
    curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL="$here/uv" sh
    uv=$here/uv/uv
}
# A Python of its own, because a task may be to change or to mend the system's.
export UV_PYTHON_PREFERENCE=${UV_PYTHON_PREFERENCE:-only-managed}
export UV_PYTHON_INSTALL_DIR=$here/python UV_NO_CACHE=1 UV_NO_CONFIG=1
"$uv" venv --quiet --no-project --python 3.12 "$here/venv"
"$uv" pip install --quiet --compile-bytecode --python "$here/venv/bin/python" "$@"
chmod -R a+rX "$here"
