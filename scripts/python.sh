#!/bin/sh
# Prints the path of a Python that letscode can be installed with: $PYTHON, or the best one here.
set -eu

# Succeeds if $1 is at least 3.11, is older than 3.$2, and can make an environment.
fits() {
    "$1" -c "import sys; sys.exit(not (3, 11) <= sys.version_info < (3, $2))" 2>/dev/null &&
        { command -v uv >/dev/null || "$1" -c "import ensurepip" 2>/dev/null; }
}

# The versions that are tested come first, because a newer one may lack wheels.
for too_new in 14 99; do
    for name in python3 python3.13 python3.12 python3.11 python3.14 python3.15; do
        python=${PYTHON:-$name}
        if fits "$python" $too_new; then
            exec "$python" -c "import sys; print(sys._base_executable)"
        fi
    done
done

if command -v uv >/dev/null && [ -z "${PYTHON:-}" ]; then
    # uv knows the Pythons that it manages, and fetches one if its settings allow that.
    for version in 3.13 ">=3.11"; do
        uv run --quiet --no-project --isolated --python "$version" \
            python -c "import sys; print(sys._base_executable)" 2>/dev/null && exit
    done
fi

python=${PYTHON:-python3}
if "$python" -c "import sys; sys.exit(sys.version_info < (3, 11))" 2>/dev/null; then
    echo "$python cannot make an environment. On Debian and Ubuntu: sudo apt install python3-venv"
else
    echo "letscode needs Python 3.11 or newer, and $python is $("$python" -V 2>/dev/null || echo missing)."
    echo "Install one, as with 'brew install python@3.13' or 'uv python install 3.13', and try again."
    echo "If you have one that is not on PATH, add PYTHON=/path/to/python to the make command."
fi >&2
exit 1
