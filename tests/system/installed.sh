#!/usr/bin/env bash
# Runs as root inside the clean system of scripts/test-packages: the main job, by the units' own command lines.
set -euo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
ip link set lo up

# unit DAEMON KEY
unit() { sed -n "s/^$2=//p" "/lib/systemd/system/idlease-$1.service"; }
as() { setpriv --reuid "$1" --regid "$(id -g "$1")" --init-groups "${@:2}"; }
# run DAEMON KEY
run() { as "$(unit "$1" User)" sh -c "exec $(unit "$1" "$2")"; }

as idlease-allocator idlease-allocator init --config /etc/idlease/allocator.conf
run allocator ExecStart &
install -o idlease-agent -m 400 /var/lib/idlease/agent.token /etc/idlease
install -d -o idlease-agent -g idlease "/run/$(unit agent RuntimeDirectory)"
run agent ExecStart &
old=$!
idlease wait
idlease --token-file /var/lib/idlease/admin.token sequence create orders

useradd --groups idlease application
[[ $(as application idlease next orders) == 1 ]]
[[ $(as nobody idlease next orders 2>&1) == *"--socket-group"* ]]
run agent ExecReload
wait $old
[[ $(as application idlease next orders) == 1000001 ]]

adduser --quiet postgres idlease
pg_ctlcluster 15 main start
[[ $(as postgres psql -XqAt -c 'CREATE EXTENSION idlease' -c "SELECT idlease.next('orders')") == 1000002 ]]
[[ $(as postgres psql -XqAt -c 'CREATE TABLE t (id serial)' -f /usr/share/doc/idlease/audit-postgres.sql) == *"|ok|"* ]]
as postgres psql -XqAt -v key=t.id -f /usr/share/doc/idlease/widen-postgres.sql | as postgres psql -Xq
pg_ctlcluster 15 main stop

as application idlease dev --dir /tmp/dev orders &
as application idlease wait --socket-dir /tmp/dev
[[ $(as application idlease next orders --socket-dir /tmp/dev) == 1 ]]

ls /usr/share/man/man1/idlease.1.gz /usr/share/man/man8/idlease-{agent,allocator}.8.gz /usr/include/idlease/client.h \
  /usr/share/bash-completion/completions/idlease /usr/share/doc/idlease/docs/deploying.md
packages=(postgresql-15-idlease idlease-agent idlease-allocator libidlease-dev libidlease1 idlease)
[[ $(dpkg --listfiles "${packages[@]}" | cut -d / -f 2 | sort -u | xargs) == "etc lib usr" ]]
[[ $(ldconfig --print-cache) == *libidlease.so.1* ]]
dpkg --purge "${packages[@]}"
[[ ! -e /etc/idlease/agent.conf && -e /var/lib/idlease/witness.db ]]
