# shellcheck shell=bash
# Certificates, etcd and the Kubernetes control plane.

identity() { # FILE SUBJECT: a key, a certificate and a kubeconfig
    local base=$LAB_DIR/$1
    openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout "$base.key" -subj "$2" \
        -addext "subjectAltName=IP:$LAB_API,IP:10.96.0.1" 2>/dev/null |
        openssl x509 -req -CA "$LAB_DIR/ca.crt" -CAkey "$LAB_DIR/ca.key" -days 30 -copy_extensions copy \
            -out "$base.crt" 2>/dev/null
    cat >"$base.kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: "https://$LAB_API:6443", certificate-authority-data: $(base64 -w0 "$LAB_DIR/ca.crt")}}]
users: [{name: lab, user: {client-certificate-data: $(base64 -w0 "$base.crt"), client-key-data: $(base64 -w0 "$base.key")}}]
END
}

feature_gates() {
    local minor
    minor=$("$LAB_DIR/k8s/bin/kubelet" --version | cut -d. -f2)
    if ((minor >= 33)); then echo ContainerStopSignals=true; fi
}

# Memory is cheaper than processor time when several labs share a machine.
export GOGC=400 GOMAXPROCS=${LAB_THREADS:-}

# Only those that a test or an administrator's first steps need, because each watches its resources.
CONTROLLERS=clusterrole-aggregation,daemonset,deployment,disruption,endpointslice,garbagecollector,job,namespace
CONTROLLERS+=,nodelifecycle,persistentvolume-binder,podgc,pv-protection,pvc-protection,replicaset,replicationcontroller,resourcequota
CONTROLLERS+=,root-ca-cert-publisher,serviceaccount,serviceaccount-token,statefulset

start_apiserver() {
    spawn apiserver "$LAB_DIR/k8s/bin/kube-apiserver" --etcd-servers http://127.0.0.1:2379 \
        --feature-gates "$(cat "$LAB_DIR/feature-gates")" \
        --advertise-address "$LAB_API" --service-cluster-ip-range 10.96.0.0/16 --allow-privileged \
        --tls-cert-file "$LAB_DIR/apiserver.crt" --tls-private-key-file "$LAB_DIR/apiserver.key" \
        --kubelet-client-certificate "$LAB_DIR/apiserver.crt" --kubelet-client-key "$LAB_DIR/apiserver.key" \
        --kubelet-preferred-address-types InternalIP --client-ca-file "$LAB_DIR/ca.crt" \
        --authorization-mode Node,RBAC --service-account-issuer https://kubernetes.default.svc \
        --enable-admission-plugins NodeRestriction,OwnerReferencesPermissionEnforcement \
        --service-account-key-file "$LAB_DIR/sa.key" --service-account-signing-key-file "$LAB_DIR/sa.key" \
        --audit-policy-file "$LAB_DIR/audit.yaml" --audit-log-path "$LAB_DIR/audit.log"
    wait_for "the API server" api /readyz
}

control_plane() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout "$LAB_DIR/ca.key" \
        -out "$LAB_DIR/ca.crt" -subj /CN=lab-ca -days 30 2>/dev/null
    openssl genrsa -out "$LAB_DIR/sa.key" 2048 2>/dev/null
    identity apiserver /CN=apiserver/O=system:masters
    identity admin /CN=admin/O=system:masters
    printf 'apiVersion: audit.k8s.io/v1\nkind: Policy\nomitStages: [RequestReceived]\nrules: [{level: Metadata}]\n' \
        >"$LAB_DIR/audit.yaml"
    spawn etcd etcd --data-dir "$LAB_DIR/etcd" --listen-client-urls http://127.0.0.1:2379 \
        --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380
    spawn api-proxy "$LAB_DIR/k8s/bin/kubectl" --kubeconfig "$LAB_DIR/admin.kubeconfig" proxy --port "${LAB_PROXY#*:}"
    feature_gates >"$LAB_DIR/feature-gates"
    start_apiserver
    spawn controller-manager "$LAB_DIR/k8s/bin/kube-controller-manager" --kubeconfig "$LAB_DIR/admin.kubeconfig" \
        --service-account-private-key-file "$LAB_DIR/sa.key" --root-ca-file "$LAB_DIR/ca.crt" \
        --use-service-account-credentials --leader-elect=false --secure-port 0 \
        --flex-volume-plugin-dir "$LAB_DIR/flex"
    spawn scheduler "$LAB_DIR/k8s/bin/kube-scheduler" --kubeconfig "$LAB_DIR/admin.kubeconfig" \
        --leader-elect=false --secure-port 0
}
