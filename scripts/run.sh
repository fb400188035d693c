#!/bin/sh
# `make run`: starts the checkout's letscode in $PROJECT, or else in a practice project.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
project=${PROJECT:-}

case $project in
"")
    project=${XDG_DATA_HOME:-$HOME/.local/share}/letscode-practice
    if ! [ -d "$project/.git" ]; then
        mkdir -p "$project"
        cp "$checkout"/scripts/practice/*.* "$project"
        git init --quiet "$project"
    fi
    echo "This is a practice project, in $project. Try: fix the failing test" >&2
    echo "For a project of your own: make run PROJECT=path/to/it" >&2
    ;;
\~ | \~/*) project=$HOME${project#\~} ;; # zsh leaves the ~ of PROJECT=~/path as it is.
esac
if ! [ -d "$project" ]; then
    echo "$project is not a folder. Name your project's with: make run PROJECT=path/to/it" >&2
    exit 2
fi

# Otherwise a `make` that the model runs would get this one's variables.
unset PROJECT ARGS MAKEFLAGS MAKELEVEL MAKEOVERRIDES MFLAGS
CDPATH='' cd -- "$project"
exec "$checkout/.venv/bin/letscode" "$@"
