# shellcheck shell=bash
# The lab's background processes. Each has a NAME.pid and a NAME.log, and its exit code goes to NAME.exit.

die() {
    echo "lab: $*" >&2
    exit 1
}

wait_for() { # WHAT CMD
    local until=$((SECONDS + ${LAB_PATIENCE:-240}))
    while ((SECONDS < until)); do
        "${@:2}" >/dev/null 2>&1 && return
        sleep 0.3
    done
    echo "lab: gave up waiting for $1; logs are in $LAB_DIR" >&2
    return 1
}

# A test runner waits for every holder of its pipes.
close_inherited_files() {
    local fd
    for fd in "/proc/$BASHPID/fd/"*; do
        fd=${fd##*/}
        if ((fd > 2 && fd < 255)); then exec {fd}>&-; fi
    done
}

start_time() { awk '{ sub(/.*\) /, ""); if ($1 != "Z") print $20 }' "/proc/$1/stat" 2>/dev/null; }

# A pid can be reused, so it counts only together with its start time.
pid_of() { # NAME
    local pid started
    read -r pid 2>/dev/null <"$LAB_DIR/$1.pid" && read -r started <"$LAB_DIR/$1.started" &&
        [[ $(start_time "$pid") == "$started" ]] && echo "$pid"
}

ended() { ! pid_of "$1" >/dev/null; }

background() { # NAME CMD
    local base=$LAB_DIR/$1
    ended "$1" || die "$1 is already running"
    rm -f "$base".{pid,exit}
    (
        close_inherited_files
        # shellcheck disable=SC2016
        exec setsid bash -c '(
            cut -d" " -f22 /proc/$BASHPID/stat >"$0.started"
            echo $BASHPID >"$0.new" && mv "$0.new" "$0.pid"
            exec "$@"
        ); echo $? >"$0.exit"' "$base" "${@:2}"
    ) </dev/null >>"$base.log" 2>&1 &
    until [[ -e $base.pid ]] || [[ ! -d /proc/$! ]]; do sleep 0.02; done
}

spawn() { # NAME CMD
    local network=hub
    if [[ $1 == c[1-9] ]]; then
        network=$1
        [[ -e /run/netns/$LAB_NAME.$1 ]] || link_to_hub "$1" "10.77.0.2${1#c}"
    fi
    background "$1" nsenter --net="/run/netns/$LAB_NAME.$network" "${@:2}"
}

signal() { # SIGNAL NAME
    local pid
    pid=$(pid_of "$2") || die "$2 is not running"
    kill -s "$1" "$pid"
}

stop() { # NAME [SIGNAL]
    local pid
    pid=$(pid_of "$1") || return 0
    # Its process group is its own, and holds whatever it started.
    if [[ ${2:-KILL} == KILL ]]; then pid=-$(ps -o pgid= "$pid" | tr -d ' '); fi
    kill -s "${2:-KILL}" -- "$pid"
    wait_for "$1 to end" ended "$1"
}
