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

nodes() { find "$LAB_DIR" -maxdepth 1 -name 'n[1-9]' -type d -printf '%f\n' | sort; }
