#!/usr/bin/env bash
# Follows docs/deploying.md across network namespaces, then partitions and heals them under load.
# shellcheck source=tests/system/network.sh
source "$(dirname "$0")/network.sh"

# on HOST COMMAND...: as a user with no privileges.
on() { ip netns exec "$1" unshare --map-user=1000 --map-group=1000 env IDLEASE_SOCKET_DIR="$work/$1/run" "${@:2}"; }
cut_off() { for host; do ip link set "to-$host" nomaster; done; }
heal() { for host; do ip link set "to-$host" master switch; done; }
has() { [[ $("${@:2}" 2>&1) == *"$1"* ]]; }
# Only a fresh lease can serve a new sequence.
leases() {
  eventually idlease sequence create "$1"
  for host in "${@:2}"; do eventually on "$host" idlease next "$1"; done
}
is_one_ensemble() { [[ $(snippet zookeeper-check.sh | bash | sort | xargs) == 'Mode: follower Mode: follower Mode: leader' ]]; }

snippet certificates.sh | bash -e 2>certificates.log
for host in zk1 zk2 zk3; do add_host $host; done
start_zookeepers
eventually is_one_ensemble
for host in ids1 ids2; do
  add_host $host
  mkdir -p $host/{etc,var/lib}/idlease
  cp ca.pem $host/etc/idlease
  cp $host.pem $host/etc/idlease/allocator.pem
  cp $host.key $host/etc/idlease/allocator.key
  snippet allocator.conf $host >$host/etc/idlease/allocator.conf
done
snippet init.sh ids1 | on ids1 bash -e >init.log
cp ids1/var/lib/idlease/zookeeper.auth ids2/var/lib/idlease
cp ids1/var/lib/idlease/admin.token .
for host in ids1 ids2; do on $host idlease-allocator --config $host/etc/idlease/allocator.conf &>$host.log & done
for host in app1 app2; do
  add_host $host
  mkdir -p $host/etc/idlease
  cp ca.pem ids1/var/lib/idlease/agent.token $host/etc/idlease
  snippet agent.conf $host >$host/etc/idlease/agent.conf
  on $host idlease-agent --name $host --config $host/etc/idlease/agent.conf &>$host.log &
  on $host idlease wait
done
snippet admin.sh >operator.sh
# shellcheck source=/dev/null
eventually source operator.sh
idlease sequence create events --kind snowflake >/dev/null

loads=()
for host in app1 app2; do
  for name in orders events; do
    eventually on $host idlease next $name
    (while [[ ! -e stop ]]; do on $host idlease next $name -n 500 && sleep 0.05 || exit; done) >$name.$host.ids 2>load.log &
    loads+=($!)
  done
done
# A Snowflake grant grows with uptime, and must outlast the partitions below.
has_reserve() {
  curl -sS --unix-socket "$1/run/http.sock" http://agent/metrics | awk '/^idlease_agent_reserve_seconds.*events/ { exit $2 < 60 }'
}
for host in app1 app2; do eventually has_reserve $host; done

cut_off zk1 ids1
leases one-of-each-lost app1 app2
heal zk1 ids1
cut_off zk2 ids2
leases others-lost app1 app2
heal zk2 ids2
eventually idlease --allocator https://ids2:7420 status

cut_off zk1 zk3
eventually has store_connecting idlease status
eventually has 'zk2:2281: it is up but has no quorum' idlease status
cut_off app1
eventually has 'no answer from' on app1 idlease next never-leased
heal zk1 zk3 app1
leases healed app1 app2

touch stop
for load in "${loads[@]}"; do wait "$load"; done # No caller saw an error.
for host in ids1 ids2; do eventually idlease --allocator https://$host:7420 status; done
for name in orders events; do
  issued=$(cat $name.*.ids | wc -l)
  echo "$name: $issued IDs"
  ((issued > 10000 && issued == $(sort -u $name.*.ids | wc -l)))
  for file in "$name".*.ids; do sort --check --numeric-sort --unique "$file"; done
done
if grep store_frozen ids?.log; then exit 1; fi
