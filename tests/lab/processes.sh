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
        sleep 0.5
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

# For pid_of. /proc/self gives the pid as the machine knows it, even from inside a new pid namespace.
record_pid() { # FILE_WITHOUT_SUFFIX
    local stat
    read -ra stat </proc/self/stat
    echo "${stat[21]}" >"$1.started"
    echo "${stat[0]}" >"$1.pid"
}
export -f record_pid

ended() { ! pid_of "$1" >/dev/null; }

background() { # NAME CMD
    local base=$LAB_DIR/$1
    ended "$1" || die "$1 is already running"
    rm -f "$base".{pid,exit}
    (
        close_inherited_files
        # shellcheck disable=SC2016
        exec setsid bash -c '(record_pid "$0" && exec "$@"); echo $? >"$0.exit"' "$base" "${@:2}"
    ) </dev/null >>"$base.log" 2>&1 &
    until [[ -s $base.pid ]] || [[ ! -d /proc/$! ]]; do sleep 0.02; done
}

spawn() { # NAME CMD
    local network=hub
    [[ ! -e $LAB_DIR/$1.exit ]] || die "$1 had ended by itself, with code $(<"$LAB_DIR/$1.exit")"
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

# The process may end by itself between any two steps, and make the next one fail. So only its end is checked.
end_process() { # NAME SIGNAL
    local pid
    pid=$(pid_of "$1") || return 0
    # Its process group is its own, and holds whatever it started.
    if [[ $2 == KILL ]]; then pid=-$(ps -o pgid= "$pid" | tr -d ' ') || true; fi
    kill -s "$2" -- "$pid" 2>/dev/null || true
    wait_for "$1 to end" ended "$1"
}

# A NAME.exit is left only by a process that ended by itself, or badly.
stop() { # NAME [SIGNAL]
    local exit=$LAB_DIR/$1.exit
    ! ended "$1" || die "$1 is not running$([[ ! -s $exit ]] || echo "; it ended with code $(<"$exit")")"
    end_process "$1" "${2:-KILL}"
    [[ ${2:-KILL} != KILL ]] || return 0
    wait_for "the exit code of $1" test -s "$exit"
    [[ $(<"$exit") == 0 ]] || die "$1 ended with code $(<"$exit") on SIG$2"
    rm "$exit"
}
