# Pods that end in a chosen way, for the tests of `lifeboat why` and of pod stopping.

# script_pod NAME SCRIPT [SPEC [CONTAINER]]: a pod in olm on n1. SPEC and CONTAINER are jq objects to merge in.
script_pod() {
    jq -n --arg name "$1" --arg script "$2" '{apiVersion: "v1", kind: "Pod", metadata: {name: $name},
        spec: ({nodeName: "n1", containers: [{name: "main", image: "localhost/busybox:lab",
            command: ["sh", "-c", $script]} * '"${4:-"{}"}"']} * '"${3:-"{}"}"')}' |
        api /api/v1/namespaces/olm/pods -H 'Content-Type: application/json' -d @- >/dev/null
}

delete_pod() { api "$(pod_path "$1")${2:+?gracePeriodSeconds=$2}" -X DELETE >/dev/null; }

# why_is NODE POD FILTER: the jq FILTER is true of `lifeboat why -o json`.
why_is() { json_is "$3" on "$1" lifeboat why "olm/$2" -o json; }

container_id() { pod "$1" '.status.containerStatuses[0].containerID | sub(".*//"; "")'; }

# main_pid NODE POD: of its first container, in the node's pid namespace.
main_pid() { on "$1" cat "/run/containerd/io.containerd.runtime.v2.task/k8s.io/$(container_id "$2")/init.pid"; }

# has_processes NODE UID: a process other than the sandbox is in that pod's cgroup. no_processes NODE UID: none at all is.
has_processes() { [[ $2 ]] && (($(on "$1" ps -ewwo cgroup:2000 | grep -c "pod${2//-/_}") > 1)); }
no_processes() { [[ $2 ]] && lacks "pod${2//-/_}" on "$1" ps -ewwo cgroup:2000; }

# wedge NODE POD: makes its main process outlive SIGKILL, in D state. unwedge NODE lets it go.
# Under cgroup v1 the freezer does that. Under v2 a frozen process can be killed, so there the pod gains one
# that writes to a frozen file system.
wedge() {
    local pid
    pid=$(main_pid "$1" "$2")
    # shellcheck disable=SC2016
    on "$1" sh -ec '
        if [ -d /sys/fs/cgroup/freezer ]; then
            state=/sys/fs/cgroup/freezer$(dirname "$(sed -n "s/.*:freezer://p" "/proc/$1/cgroup")")/freezer.state
            echo "echo THAWED >$state" >/run/unwedge
            echo FROZEN >"$state"
        else
            mkdir -p /run/wedge && truncate -s 8M /run/wedge.img && mkfs.ext4 -qF /run/wedge.img
            mknod -m 600 /dev/loop-control c 10 237 || true
            loop=$(losetup -f | cut -d" " -f1) && { mknod "$loop" b 7 "${loop#/dev/loop}" || true; }
            mount -o "loop=$loop" /run/wedge.img /run/wedge && fsfreeze -f /run/wedge
            echo "fsfreeze -u /run/wedge; umount -l /run/wedge" >/run/unwedge
            sh -c "echo 0 >/sys/fs/cgroup$(cut -d: -f3 "/proc/$1/cgroup")/cgroup.procs; echo >/run/wedge/file" >/dev/null 2>&1 3>&- &
        fi' sh "$pid"
}
unwedge() { on "$1" sh -c '[ ! -e /run/unwedge ] || { sh /run/unwedge; rm /run/unwedge; }'; }
