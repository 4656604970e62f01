#!/bin/bash
# The start of every job's script. It is given `mark` and `seconds`, and calls to `step` follow it.
set +eu
exec </dev/null 2>&1
export CI=true CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false RUST_BACKTRACE=0
export PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1
root=$(pwd -P)
scratch=$(mktemp -d) || exit
export RESULTS=$scratch/results

# step FOLDER COMMAND [TARGET...]
step() {
    local folder=$1 command=$2 began=$SECONDS status
    shift 2
    echo "${mark:?} start $root"
    (
        cd "$root/$folder" || exit 127
        PATH=$PWD/node_modules/.bin:$root/node_modules/.bin:$PATH
        exec timeout --kill-after=5 "${seconds:?}" bash -c "$command" bash "$@"
    )
    status=$?
    if ((status == 124 || status == 137)) && ((SECONDS - began >= seconds)); then
        status=late
    fi
    printf '\n%s results follow\n' "$mark"
    if [ -f "$RESULTS" ]; then
        # In short lines, whatever its own are.
        head --bytes=32M "$RESULTS" | tr '\n' '\r' | fold --bytes --width=65536
    fi
    rm -rf "$RESULTS"
    printf '\n%s end %s\n' "$mark" "$status"
}
