#!/usr/bin/env bats
# Kubernetes 1.25 with the overlay for OpenShift 4.12. The CRDs of OpenShift are fakes, and there is no SELinux.
# Then each form of kubeconfig, against the real API server.
# seconds: 130

load helpers
load helpers-install

setup_file() {
    export LAB_K8S=$LAB_K8S_OLD
    cluster_up 2
    load_image
    copy_manifests
    # No container can have a capability that this machine lacks. Kernels from 5.11 do not need this one.
    if ! setpriv --dump | grep -q '^Capability bounding set:.*sys_resource'; then
        sed -i 's/\[SYS_RESOURCE, /[/' "$LAB_DIR/packaging/kubernetes/components/old-kernel/kustomization.yaml"
    fi
    fake_crds
    kubectl apply -k "$LAB_DIR/packaging/overlays/openshift-4.12"
    olm_up
    kubectl -n default create serviceaccount reader
    kubectl create clusterrolebinding reader --clusterrole cluster-admin --serviceaccount default:reader
    kubectl -n default create token reader >"$LAB_DIR/token"
    await controllers_ready
    await all_healthy
}
teardown_file() { cluster_down; }
teardown() { end_test; }

SERVER="server: 'https://$LAB_API:6443'"

# signs_in CLUSTER [USER]: `lifeboat nodes` works with those fields. Paths are relative to $LAB_DIR.
signs_in() {
    cat >"$LAB_DIR/form" <<END
current-context: it
contexts: [{name: it, context: {cluster: it, user: it}}]
clusters: [{name: it, cluster: {certificate-authority: ca.crt, $1}}]
users: [{name: it, user: {${2:-tokenFile: token}}}]
END
    prints '^n1 ' lifeboat nodes --kubeconfig "$LAB_DIR/form"
}

@test "agent pods on eBPF get a catalog moved, and stop its process" {
    main_job n1
}

@test "doctor warns that there can be no admission policy" {
    finding admission warning Lease lifeboat doctor
    lifeboat doctor
}

@test "the other overlays for old clusters render, and their workloads are accepted" {
    for overlay in "$LAB_DIR"/packaging/overlays/{pre-1.30,openshift-4.14}*; do
        kubectl apply --dry-run=server -k "$overlay" -l app.kubernetes.io/name=lifeboat
    done
}

@test "kubeconfig: token, tokenFile, and key and certificate in one file" {
    signs_in "$SERVER" "token: $(<"$LAB_DIR/token")"
    signs_in "$SERVER" 'tokenFile: token'
    cat "$LAB_DIR"/admin.{key,crt} >"$LAB_DIR/both.pem"
    signs_in "$SERVER" 'client-certificate: both.pem, client-key: both.pem'
    prints 'Unauthorized|401' signs_in "$SERVER" 'token: wrong'
}

@test "kubeconfig: an exec plugin with a token, or with a certificate" {
    local plugin='exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: cat, args: '
    local credential='{apiVersion: "client.authentication.k8s.io/v1", kind: "ExecCredential", status: .}'
    jq -R "{token: .} | $credential" "$LAB_DIR/token" >"$LAB_DIR/by-token"
    jq -Rs --rawfile key "$LAB_DIR/admin.key" "{clientCertificateData: ., clientKeyData: \$key} | $credential" \
        "$LAB_DIR/admin.crt" >"$LAB_DIR/by-certificate"
    signs_in "$SERVER" "${plugin}[$LAB_DIR/by-token]}"
    signs_in "$SERVER" "${plugin}[$LAB_DIR/by-certificate]}"
    prints 'exited with code 1' signs_in "$SERVER" "${plugin}[$LAB_DIR/missing]}"
}

@test "kubeconfig: proxy-url" {
    printf 'Port 3128\nListen 127.0.0.1\nBasicAuth user secret\nLogLevel Connect\n' >"$LAB_DIR/proxy.conf"
    lab spawn proxy stdbuf -oL tinyproxy -d -c "$LAB_DIR/proxy.conf"
    await signs_in "$SERVER, proxy-url: 'http://user:secret@127.0.0.1:3128'"
    await grep "CONNECT $LAB_API:6443" "$LAB_DIR/proxy.log"
    lab stop proxy
    prints 'port 3128' signs_in "$SERVER, proxy-url: 'http://user:secret@127.0.0.1:3128'"
}

@test "kubeconfig: IPv6 and tls-server-name" {
    await signs_in "server: 'https://[::1]:6443', tls-server-name: $LAB_API"
    prints certificate signs_in "server: 'https://[::1]:6443'"
    prints certificate signs_in "$SERVER, tls-server-name: other.example"
}

@test "kubeconfig: a server URL with a path" {
    lab spawn gateway "$LAB_K8S/bin/kubectl" --kubeconfig "$LAB_DIR/admin.kubeconfig" proxy --port 8001 --api-prefix /k8s/one/
    await signs_in "server: 'http://127.0.0.1:8001/k8s/one/'"
    prints 'has no NodeReports' signs_in "server: 'http://127.0.0.1:8001'"
    lab stop gateway
}

@test "kubeconfig: a KUBECONFIG list of JSON and YAML, --context, and use as kubectl lifeboat" {
    echo '{"current-context": "broken", "contexts": [{"name": "broken", "context": {"cluster": "lab", "user": "nobody"}}],
        "users": [{"name": "nobody", "user": {"token": "wrong"}}]}' >"$LAB_DIR/first.json"
    ln -s lifeboat "$LAB_DIR/shared/kubectl-lifeboat"
    plugin() {
        PATH=$LAB_DIR/shared:$PATH KUBECONFIG=$LAB_DIR/first.json:$LAB_DIR/missing:$LAB_DIR/admin.kubeconfig \
            net "$LAB_K8S/bin/kubectl" lifeboat "$@"
    }
    prints 'Unauthorized|401' plugin nodes
    prints '^n1 ' plugin nodes --context lab -n lifeboat
}
