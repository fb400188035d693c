#!/bin/bash
# stop.sh LOGS: ends the work that run.sh started, and waits until its trajectory is written.
logs=$1
pid=$(cat "$logs/pid")
is_at_work() { kill -0 "$pid" 2>/dev/null && [ ! -s "$logs/exit_code" ]; }
is_at_work && kill "$pid"
for _ in {1..100}; do
    is_at_work || exit 0
    sleep 0.2
done
kill -KILL "$pid"
