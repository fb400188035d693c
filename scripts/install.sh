#!/bin/sh
# `make install`: puts letscode from this checkout on PATH, with the packages of ours that are
# named. An earlier installation is upgraded, and keeps the packages that were added to it.
set -eu
cd "$(dirname "$0")/.."
python=$(scripts/python.sh)
data=${XDG_DATA_HOME:-$HOME/.local/share}/letscode
bin=${XDG_BIN_HOME:-$HOME/.local/bin}
environment=$data/venv
uv=$(command -v uv || true)
if [ "$uv" ] && ! [ -x "$environment/bin/letscode" ]; then
    bin=$(uv tool dir --bin)
    environment=$(uv tool dir)/letscode
fi

# Versions below 1 are another program of the same name, whose packages do not fit this one.
has_ours() {
    ls -d "$1"/letscode-[1-9]*.dist-info >/dev/null 2>&1
}

# The list of what was installed stays until the end, so that a failure on the way loses nothing.
previous=$data/previous-packages
mkdir -p "$previous"
program=$(readlink "$bin/letscode" || echo "$environment/bin/letscode")
for packages in "${program%/bin/letscode}"/lib/python3*/site-packages; do
    if has_ours "$packages"; then cp -R "$packages"/*.dist-info "$previous"; fi
done

# An environment is kept if letscode runs in it, unless another Python has been asked for.
is_kept() {
    has_ours "$environment"/lib/python3*/site-packages || return 1
    "$environment/bin/letscode" --version >/dev/null 2>&1 || return 1
    [ -z "${PYTHON:-}" ] || [ "$("$environment/bin/python" -V)" = "$("$python" -V)" ]
}

echo "Installing letscode in $environment ..." >&2
if [ "$environment" = "$data/venv" ]; then
    is_kept || "$python" -m venv --clear "$environment"
    "$environment/bin/python" -m pip install --quiet --constraint constraints.txt "$PWD"
elif is_kept; then
    # It is reinstalled because the version number does not change with every commit.
    uv pip install --quiet --compile-bytecode --python "$environment/bin/python" \
        --constraint constraints.txt --reinstall-package letscode "$PWD"
else
    uv tool install --quiet --compile-bytecode --python "$python" --force \
        --constraint constraints.txt --reinstall-package letscode "$PWD"
fi
mkdir -p "$bin"
ln -sf "$environment/bin/letscode" "$bin/letscode"
"$environment/bin/python" -I -m letscode.builtin.plugin_admin.upgrade "$previous" "$@"
rm -r "$previous"

echo "Installed $("$bin/letscode" --version) as $bin/letscode."
found=$(command -v letscode || true)
if [ -z "$found" ]; then
    echo "That folder is not on PATH. Add this to your shell's profile: export PATH=\"$bin:\$PATH\""
elif ! [ "$found" -ef "$bin/letscode" ]; then
    echo "$found comes before it on PATH. Remove that one, or put $bin first."
fi
echo "Now go to your own project, and run: letscode"
