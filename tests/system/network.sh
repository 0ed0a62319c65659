# For tests of several hosts. Sourcing this runs the test again in namespaces of its own, where nothing else can be
# reached, and where every process ends with it. The test's first argument is the directory of the programs.
# shellcheck shell=bash
set -euo pipefail
(($$ == 1)) || exec unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc bash "$0" "$@"

source_dir=$(cd "$(dirname "$0")/../.." && pwd)
PATH=$(realpath "$1"):$PATH:/usr/sbin:/sbin
unset "${!IDLEASE_@}" http_proxy https_proxy
mount -t tmpfs run /run
work=/run/work
mkdir $work
cd $work
trap '(($? == 0)) || tail -n 15 $work/*.log' EXIT

echo '127.0.0.1 localhost' >hosts
mount --bind hosts /etc/hosts
ip link set lo up
ip link add switch up type bridge
ip address add 192.0.2.1/24 dev switch
hosts=1

# add_host NAME [OTHER NAME]
add_host() {
  local address=192.0.2.$((++hosts))
  echo "$address $*" >>$work/hosts
  mkdir -p "$work/$1"
  ip netns add "$1"
  ip link add "to-$1" master switch up type veth peer name eth0 netns "$1"
  ip -n "$1" address add "$address/24" dev eth0
  ip -n "$1" link set eth0 up
  ip -n "$1" link set lo up
}

# eventually COMMAND...
eventually() {
  local deadline=$((SECONDS + 90))
  until "$@" &>$work/attempt.log; do
    ((SECONDS < deadline)) || { echo "never succeeded: $*" && exit 1; }
    sleep 0.2
  done
}

# snippet NAME [HOST]: a block of the deployment guide, with its paths moved into that host's directory.
snippet() {
  sed -n "/ file=$1\$/,/^\`\`\`/{/^\`\`\`/!p}" "$source_dir/docs/deploying.md" | sed "s#/etc/\|/var/lib/#$work/${2:-}&#g"
}

# start_zookeepers: as the guide sets them up, on the hosts zk1 to zk3, with the certificates in this directory.
start_zookeepers() {
  local id conf
  for id in 1 2 3; do
    conf=$work/zk$id/etc/zookeeper/conf
    mkdir -p $conf zk$id/var/lib/zookeeper
    cp ca.pem $conf
    cp zk$id.keystore.pem $conf/keystore.pem
    snippet zoo.cfg zk$id >$conf/zoo.cfg
    {
      # In place of systemd, what Debian's init script does.
      echo "CLASSPATH=$conf:/usr/share/java/zookeeper.jar"
      snippet zookeeper.default
      echo "systemctl() { exec java -cp \$CLASSPATH \$JAVA_OPTS org.apache.zookeeper.server.quorum.QuorumPeerMain $conf/zoo.cfg; }"
      snippet zookeeper-start.sh zk$id | sed "s/^echo 1/echo $id/"
    } >zk$id/start.sh
    JAVA_TOOL_OPTIONS='-Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData' ip netns exec zk$id bash -e zk$id/start.sh &>zk$id.log &
  done
}
