# The cluster of the guides and of `./dev try`: `load helpers-shop`, after `load helpers-install`.
# shellcheck source=tests/cluster/sriov.bash
source "$REPO/tests/cluster/sriov.bash"

# shop_up: three nodes that have Lifeboat's image, the workloads of fixtures/shop.yaml, a client, and the fake SR-IOV operator.
shop_up() {
    LIFEBOAT=$SLIM/lifeboat cluster_up 3
    lab services
    lab storage
    load_image
    truncate -s 8M "$LAB_DIR/shared/csi/db.img"
    mkfs.ext4 -qF "$LAB_DIR/shared/csi/db.img"
    apply -f "$REPO/tests/cluster/fixtures/shop.yaml" >/dev/null
    sriov_prepare
    sriov_install
    for name in web cart db; do await ready_on app=$name n1; done
    await on n3 curl -sSf --noproxy '*' -m 2 http://10.96.0.80/
    on n3 systemd-run -q --unit client /lab/client http://10.96.0.80/ /lab/web.requests
    shop_commands
}

shop_commands() {
    local bin=$LAB_DIR/bin
    mkdir "$bin"
    ln -s "$LAB_K8S/bin/kubectl" "$HELM" "$LAB_DIR/shared/lifeboat" "$SLIM/kubectl-lifeboat" "$bin/"
    # shellcheck disable=SC2016
    printf '#!/bin/sh\nexec %s on "$@"\n' "$REPO/tests/lab/lab" >"$bin/on"
    cat >"$bin/client" <<END
#!/bin/sh
exec awk '{ n[\$1]++ } /^ok/ { pod = \$2 } END { printf "%d answered, %d failed; the last answer came from %s\\n", n["ok"], n["failed"], pod }' \\
    "$LAB_DIR/shared/web.requests"
END
    chmod +x "$bin"/{on,client}
    chmod 600 "$LAB_DIR/admin.kubeconfig" # or helm warns
}

# shop_shell [BASH_ARG...]: a shell on the control plane's network, in the root of the checkout.
shop_shell() {
    net env -C "$REPO" -u http_proxy -u https_proxy -u HTTP_PROXY -u HTTPS_PROXY HOME="$LAB_DIR" PATH="$LAB_DIR/bin:$PATH" \
        KUBECONFIG="$LAB_DIR/admin.kubeconfig" PS1='lab$ ' bash --norc "$@"
}
