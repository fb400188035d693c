#!/bin/bash
# isolated.sh COMMAND...: runs it with no network, with processes of its own, and under a new root
# in which /app, /logs and the other folders of a task's container exist only in memory.
set -euo pipefail
if [ "${1:-}" != --inside ]; then
    root=$(mktemp -d)
    trap 'rmdir "$root"' EXIT
    unshare --map-root-user --mount --net --pid --fork --kill-child bash "$0" --inside "$root" "$@"
    exit
fi
root=$2
shift 2
ip link set lo up
mount -t tmpfs tmpfs "$root"
for path in /*; do
    case $path in /app | /logs | /tests | /solution | /installed-agent | /proc) continue ;; esac
    if [ -L "$path" ]; then
        cp -P "$path" "$root/"
    elif [ -d "$path" ]; then
        mkdir "$root$path"
        mount --rbind "$path" "$root$path"
    fi
done
mkdir "$root/proc"
mount -t proc proc "$root/proc"
touch "$root/.isolated"
export HARBOR_TELEMETRY=0 LITELLM_LOCAL_MODEL_COST_MAP=True
# This shell stays as the first process, which reaps the orphans.
unshare --root "$root" --wd "$PWD" "$@"
exit
