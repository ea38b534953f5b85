#!/usr/bin/env bash
# Applies deploy/kubernetes to a real API server on loopback. There is no kubelet, so no pod runs.
set -euo pipefail
source tests/deploy/checks.sh
need curl jq openssl python3
# Debian's Prometheus is built without Kubernetes discovery.
if ! use_conda etcd kubernetes-client kubernetes-server prometheus; then
  skip "Kubernetes: it needs micromamba to install an API server"
  exit
fi

free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

etcd_url=http://127.0.0.1:$(free_port)
api_port=$(free_port)
token=$(openssl rand -hex 16)

start_cluster() {
  start etcd 'ready to serve client requests' etcd --data-dir "$sandbox/etcd" \
    --listen-client-urls "$etcd_url" --advertise-client-urls "$etcd_url" \
    --listen-peer-urls http://127.0.0.1:0
  openssl genrsa -out "$sandbox/accounts.key" 2048
  echo "$token,admin,admin,system:masters" >"$sandbox/tokens.csv"
  start kube-apiserver 'Serving securely' kube-apiserver --etcd-servers "$etcd_url" \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$api_port" \
    --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/24 \
    --cert-dir "$sandbox/certs" --token-auth-file "$sandbox/tokens.csv" \
    --service-account-issuer test --service-account-key-file "$sandbox/accounts.key" \
    --service-account-signing-key-file "$sandbox/accounts.key"
}

export KUBECONFIG=$sandbox/kubeconfig
cat >"$KUBECONFIG" <<END
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: shapecache}}]
users: [{name: test, user: {token: "$token"}}]
clusters:
  - name: test
    cluster: {server: "https://127.0.0.1:$api_port", certificate-authority: certs/apiserver.crt}
END

kube() { kubectl --cache-dir "$sandbox/cache" --warnings-as-errors "$@"; }

# admits_pod_of WORKLOAD: does what its controller and a kubelet would.
admits_pod_of() {
  kube get "$1" --output json |
    jq '{apiVersion: "v1", kind: "Pod"} + .spec.template
        * {metadata: {name: .metadata.name}, spec: {nodeName: "node-1"}}' |
    kube create --filename - &&
    kube patch "pod/${1#*/}" --subresource status --patch '{"status": {"podIP": "127.0.0.1"}}'
}

# The pod does not exist, so Prometheus notes its address in a label and scrapes itself instead.
start_prometheus() {
  prometheus_address=127.0.0.1:$(free_port)
  {
    sed "s|^\( *\)namespaces:|\1kubeconfig_file: $KUBECONFIG\n&|" deploy/prometheus/kubernetes.yml
    echo "      - {source_labels: [__address__], target_label: address}"
    echo "      - {replacement: '$prometheus_address', target_label: __address__}"
  } >"$sandbox/prometheus.yml"
  cp deploy/prometheus/alerts.yml "$sandbox"
  start prometheus 'Server is ready' prometheus --config.file="$sandbox/prometheus.yml" \
    --storage.tsdb.path="$sandbox/data" --web.listen-address="$prometheus_address"
}

targets() {
  prometheus_api targets | jq -r '.data.activeTargets[].labels | "\(.instance) at \(.address)"'
}

start_cluster
check "the API server is ready" eventually kube get --raw /readyz
check "it accepts the manifests" kube apply --validate=strict --kustomize deploy/kubernetes
kube create serviceaccount default >/dev/null
check "it admits the daemon's pod" admits_pod_of daemonset/shapecache
check "it admits the worker's pod" admits_pod_of deployment/example-worker
check "the daemon's pod outranks the worker's" gives "0 1000000" \
  kube get pod/example-worker pod/shapecache --output 'jsonpath={.items[*].spec.priority}'
check "an update never runs two daemons on a node" gives 0 \
  kube get daemonset/shapecache --output 'jsonpath={.spec.updateStrategy.rollingUpdate.maxSurge}'
start_prometheus
check "Prometheus discovers the daemon alone" eventually gives "node-1 at 127.0.0.1:17420" targets
