# shellcheck shell=bash
# Where a lab lives, and the ways into it.

export LAB_NAME=${LAB_NAME:-lab}
export LAB_DIR=/var/tmp/$LAB_NAME
export LAB_K8S=${LAB_K8S:-/var/cache/lifeboat-dev/k8s-1.34.3}
export LAB_API=10.77.0.1

net() { nsenter --net="/run/netns/$LAB_NAME.hub" "$@"; }

kubectl() {
    net "$LAB_DIR/k8s/bin/kubectl" --kubeconfig "$LAB_DIR/admin.kubeconfig" --cache-dir "$LAB_DIR/cache" "$@"
}

api() { # PATH [CURL_ARGS]
    net curl -sSfg --noproxy '*' --max-time 30 --cacert "$LAB_DIR/ca.crt" --cert "$LAB_DIR/admin.crt" \
        --key "$LAB_DIR/admin.key" "https://$LAB_API:6443$1" "${@:2}"
}

nodes() {
    local folder
    for folder in "$LAB_DIR"/n[1-9]; do [[ ! -d $folder ]] || echo "${folder##*/}"; done
}

# A pid can be reused, so it counts only together with its start time.
pid_of() { # NAME
    local pid started stat
    { read -r pid <"$LAB_DIR/$1.pid" && read -r started <"$LAB_DIR/$1.started" && read -r stat <"/proc/$pid/stat"; } 2>/dev/null ||
        return 1
    read -ra stat <<<"${stat##*) }"
    [[ ${stat[0]} != Z && ${stat[19]} == "$started" ]] && echo "$pid"
}

on() { # NODE CMD
    local pid
    if ! pid=$(pid_of "$1/init") || [[ $(<"/proc/$pid/comm") != systemd ]]; then
        echo "lab: $1 is not running" >&2
        return 1
    fi
    nsenter -t "$pid" -a -r -w env -i PATH=/usr/sbin:/usr/bin:/usr/local/bin "${@:2}"
}
