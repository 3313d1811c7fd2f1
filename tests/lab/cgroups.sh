# shellcheck shell=bash
# Each node gets a cgroup of its own in every hierarchy, and sees it as the root.
# With the hybrid layout those nest below the caller's cgroups. With pure v2 they sit below the root cgroup.

pure_v2() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

cgroups_writable() { [[ -w /sys/fs/cgroup/cgroup.procs || -w /sys/fs/cgroup/unified/cgroup.procs ]]; }

# Lists the nodes' parent cgroups in the file `cgroups`.
cgroups_prepare() {
    local controller path
    if pure_v2; then
        # A v2 cgroup that holds processes cannot pass controllers on, so nodes cannot nest below this shell.
        for controller in cpu cpuset memory pids; do
            grep -qw "$controller" /sys/fs/cgroup/cgroup.subtree_control ||
                echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control ||
                die "cannot enable the cgroup controller $controller (in a container: --cgroupns=host)"
        done
        echo /sys/fs/cgroup
    else
        while IFS=: read -r _ controller path; do
            controller=${controller#name=}
            echo "/sys/fs/cgroup/${controller:-unified}${path%/}"
        done </proc/self/cgroup
    fi >"$LAB_DIR/cgroups"
}

cgroups_join() { # NODE
    local parent file
    while read -r parent; do
        mkdir -p "$parent/$LAB_NAME.$1"
        if [[ $parent == /sys/fs/cgroup/cpuset* ]]; then
            for file in cpuset.{cpus,mems}; do cat "$parent/$file" >"$parent/$LAB_NAME.$1/$file"; done
        fi
        echo 0 >"$parent/$LAB_NAME.$1/cgroup.procs"
    done <"$LAB_DIR/cgroups"
}

cgroups_remove() { # NODE
    local parent
    while read -r parent; do
        [[ ! -d $parent/$LAB_NAME.$1 ]] || find "$parent/$LAB_NAME.$1" -depth -type d -exec rmdir {} + || return
    done <"$LAB_DIR/cgroups"
}

cgroups_mount() { # FOLDER
    local controller at
    if pure_v2; then
        # Mount options apply to the whole hierarchy, but only when given from the initial cgroup namespace.
        mount -t cgroup2 cgroup2 "$1"
        return
    fi
    mount -t tmpfs tmpfs "$1"
    while IFS=: read -r _ controller _; do
        at=$1/${controller#name=}
        case $controller in
        "") mkdir "$at/unified" && mount -t cgroup2 cgroup2 "$at/unified" ;;
        name=*) mkdir "$at" && mount -t cgroup -o "none,$controller" cgroup "$at" ;;
        *) mkdir "$at" && mount -t cgroup -o "$controller" cgroup "$at" ;;
        esac
    done </proc/self/cgroup
    # Without this, systemd tries to mount the controllers that this kernel leaves unbound.
    mount -o remount,ro "$1"
}
