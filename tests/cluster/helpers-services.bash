# A Service, and a client that counts its failed requests: `load helpers-services`. They need `lab services`.

# web_service NAME NODE [TEMPLATE]: a Deployment whose pod answers HTTP with its own name, behind a Service.
web_service() {
    deployment "$1" "$2" '{spec: {containers: [{name: "main", image: "localhost/busybox:lab",
        command: ["sh", "-c", "hostname >/index.html; trap exit TERM; httpd -f -p 8080 -h / & wait"],
        readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1}}]}} * '"${3:-"{}"}"
    kubectl -n olm create service clusterip "$1" --tcp 80:8080 >/dev/null
}

# client_start NAME NODE: a client on that node asks Service NAME ten times a second. Returns at the first answer,
# and counts from there.
client_start() {
    local url
    url=http://$(api "/api/v1/namespaces/olm/services/$1" | jq -er .spec.clusterIP)/
    await on "$2" curl -sSf --noproxy '*' -m 2 "$url"
    on "$2" systemd-run -q --unit "client-$1" /lab/client "$url" "/lab/$1.requests"
    await answered_by "$1" '.*'
}

# client_stop NAME NODE
client_stop() { on "$2" systemctl stop "client-$1"; }

# answered_by NAME POD: that pod has answered the client.
answered_by() { grep -qx "ok $2" "$LAB_DIR/shared/$1.requests"; }

# failed_requests NAME: prints how many there were.
failed_requests() { awk '/^failed/ { n++ } END { if (!NR) exit 1; print n + 0 }' "$LAB_DIR/shared/$1.requests"; }
