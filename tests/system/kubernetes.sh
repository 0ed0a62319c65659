#!/usr/bin/env bash
# Checks conf/kubernetes against the API's schemas, and runs each pod's containers in namespaces.
# shellcheck source=tests/system/network.sh
source "$(dirname "$0")/network.sh"

mkdir -p secrets/idlease secrets/idlease-tls
(cd secrets/idlease && snippet secrets.sh | bash -e)
# Each certificate also has the names that the manifests use.
names=$(echo DNS:{idlease-{0,1}.idlease,zk-{0,1,2}.zk} | tr ' ' ,)
snippet certificates.sh | sed "s/DNS:.host/&,$names/" | bash -e 2>certificates.log
cp ca.pem secrets/idlease-tls/ca.crt
cp ids1.pem secrets/idlease-tls/tls.crt
cp ids1.key secrets/idlease-tls/tls.key
for id in 1 2 3; do add_host zk$id zk-$((id - 1)).zk; done
start_zookeepers

# start_pod WORKLOAD POD [DNS NAME]
start_pod() {
  add_host "${@:2}"
  node "$source_dir/tests/node/pod_script.js" "$source_dir/conf/kubernetes" "$1" "$2" $work >"$2.sh"
  restart_pod "$2"
}
restart_pod() { ip netns exec "$1" unshare --uts bash -e "$1.sh" &>"$1.log" & }
is_ready() { bash -e "$1.sh" probe; }

for pod in idlease-0 idlease-1; do start_pod idlease $pod $pod.idlease; done
start_pod idlease-agent agent-old
old=$!
for pod in idlease-0 idlease-1 agent-old; do eventually is_ready $pod; done
idlease --allocator https://idlease-1.idlease:7420 --tls-ca ca.pem --token-file secrets/idlease/admin.token sequence create orders >/dev/null

# A surge, under one connection that stays open.
coproc redis-cli -e -s node/run/idlease/agent.sock
ask() { echo LPOP orders >&"${COPROC[1]}" && read -r id <&"${COPROC[0]}"; }
ask
((id == 1))
start_pod idlease-agent agent-new
eventually is_ready agent-new
wait $old
restart_pod agent-old
eventually grep 'will serve only if no agent does' agent-old.log
ask
((id == 1000001))
is_ready agent-new

start_pod idlease-sidecar-example example
wait $!
grep -x 2000001 example.log
