# Bash reads this before a command that has a pipe, an & or a terminal. On descriptor $__lc_report
# it tells what the exit code hides: "hidden CODE" for a failure before a pipe or in the background,
# and "done CODE" when the shell stays on only to learn how its background commands end.
__lc_report=$LETSCODE_REPORT __lc_hidden=
if [[ ${LETSCODE_PIPEFAIL-} ]]; then set -o pipefail; fi
unset LETSCODE_REPORT LETSCODE_PIPEFAIL BASH_ENV

# Gets the exit codes of the last pipeline, and then `$_`, which as the last word stays as it was.
__lc_note_pipeline() {
    while (($# > 2)); do
        : "${__lc_hidden:=0}"
        # 141 is SIGPIPE: `head` had seen enough.
        if (($1 != 0 && $1 != 141)); then __lc_hidden=$1; fi
        shift
    done
}

__lc_finish() {
    local code=$1 last pid running=
    trap - DEBUG
    set +eux
    if [[ $! ]]; then running=$(jobs -pr); fi
    if [[ $! && ! $running ]] && ! kill -0 $!; then
        wait $!
        last=$?
        # 127 also stands for one that bash has forgotten. Above it are signals, as from `kill $!`.
        case $last:$BASH_EXECUTION_STRING in 127:*wait* | 127:*disown*) last=0 ;; esac
        if ((last > 0 && last <= 127)); then __lc_hidden=$last; fi
    fi
    if [[ $__lc_hidden ]]; then echo "hidden $__lc_hidden" >&"$__lc_report"; fi
    if [[ ! $running ]]; then return; fi
    echo "done $code" >&"$__lc_report"
    code=0
    for pid in $running; do
        wait "$pid"
        last=$?
        if ((last != 0 && last != 141)); then code=$last; fi
    done
    exit "$code"
}

# What it leaves running must not be hung up on when the shell exits.
if [[ -t 0 ]]; then trap '' HUP; fi
if [[ ${LETSCODE_BASH_ENV-} ]]; then
    export BASH_ENV=$LETSCODE_BASH_ENV
    unset LETSCODE_BASH_ENV
    . "$BASH_ENV"
fi
trap '{ __lc_finish $?; } 2>/dev/null' EXIT
trap '{ __lc_note_pipeline "${PIPESTATUS[@]-0}" "$_"; } 2>/dev/null' DEBUG
