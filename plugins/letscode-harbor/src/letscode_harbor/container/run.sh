#!/bin/bash
# run.sh LOGS COMMAND...: runs letscode until its work is done, and gives its exit code.
# letscode itself may stay, to keep its jobs running. It then writes the code to LOGS/exit_code.
logs=$1
shift
mkdir -p "$logs"
rm -f "$logs/exit_code" "$logs/trajectory.json" "$logs/usage.json"
set -m  # Without this, letscode and every command of the model would ignore SIGINT.
HARBOR_AGENT_LOGS=$logs LETSCODE_SESSIONS_DIR=$logs/sessions "$@" </dev/null >"$logs/letscode.txt" 2>&1 &
pid=$!
set +m
echo $pid >"$logs/pid"
while kill -0 $pid 2>/dev/null && [ ! -s "$logs/exit_code" ]; do sleep 0.2; done
if [ -s "$logs/exit_code" ]; then code=$(cat "$logs/exit_code"); else wait $pid; code=$?; fi
[ "$code" = 0 ] || tail -n 5 "$logs/letscode.txt" >&2
exit "$code"
