#!/usr/bin/env bash
# Runs as root at each boot of the guest of scripts/test-systemd.
set -Eeuo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND"; journalctl --no-pager --lines 60 --unit "idlease-*"' ERR
cd /check
export IDLEASE_TOKEN_FILE=/var/lib/idlease/admin.token
counters=(sysgenid vmclock0)

step() { echo "== $*"; }
# property DAEMON NAME
property() { systemctl show --value --property "$2" "idlease-$1"; }

eventually() {
  local deadline=$((SECONDS + 120))
  until "$@"; do
    ((SECONDS < deadline))
    sleep 0.1
  done
}

# Draws from both sequences, and notes the Snowflake ID and when it was drawn.
draw() {
  eventually idlease next orders >>ids
  eventually idlease next events >event
  date +%s%3N >drawn_at
}

# A release cuts a lease back to the last ID that was drawn. One that is left to expire lasts seconds longer.
is_released() {
  local until
  until=$(idlease whois events "$(<event)" --json | jq --exit-status --raw-output .lease.until) || return
  (($(date --date "$until" +%s%3N) <= $(<drawn_at) + 100))
}

# replace_agent COMMAND...: the command must make another process the service, with no restart.
replace_agent() {
  local old invocation
  old=$(property agent MainPID)
  invocation=$(property agent InvocationID)
  draw
  "$@"
  eventually test ! -e "/proc/$old"
  [[ $(property agent InvocationID) == "$invocation" && $(property agent SubState) == running ]]
  is_released
}

is_stopping() { [[ $(property agent SubState) != running ]]; }

# The allocator is held up meanwhile, since a quick release could get ahead of a SIGKILL.
stop_agent() {
  draw
  systemctl kill --signal STOP idlease-allocator
  systemctl stop --no-block idlease-agent
  eventually is_stopping
  [[ $(property agent SubState) == stop-sigterm ]]
  systemctl kill --signal CONT idlease-allocator
  systemctl stop idlease-agent
  is_released
  [[ $(property agent Result) == success && ! -e /run/idlease/agent.sock ]]
}

has_restarted() { [[ $(property "$1" NRestarts) == 1 && $(property "$1" SubState) == running ]]; }

crash() {
  kill -KILL "$(property "$1" MainPID)"
  eventually has_restarted "$1"
  draw
}

# within DAEMON COMMAND...: as the daemon's user, with its view of the files and its limits on devices.
within() (
  echo $BASHPID >"/sys/fs/cgroup$(property "$1" ControlGroup)/cgroup.procs"
  exec nsenter --target "$(property "$1" MainPID)" --mount --setuid "$(id -u "idlease-$1")" --setgid "$(id -g "idlease-$1")" "${@:2}"
)

add_devices() {
  modprobe cuse
  for name in "${counters[@]}" vmclock1; do
    ./device.pl "$name" &
    eventually test -c "/dev/$name"
  done
}

# The allocator's unit has the plain PrivateDevices=.
expect_only_counters_readable() {
  [[ $(comm -3 <(within agent ls /dev) <(within allocator ls /dev) | xargs) == "${counters[*]}" ]]
  for name in "${counters[@]}"; do
    within agent sh -c ": </dev/$name"
    [[ $(within agent sh -c ": >/dev/$name" 2>&1 || true) == *"not permitted" ]]
  done
  [[ $(stat --format %U /dev/vmclock1) == root ]]
}

first_boot() {
  step "Installing starts nothing"
  [[ $(property agent SubState) == dead && $(property allocator SubState) == dead ]]

  step "Start"
  runuser -u idlease-allocator -- idlease-allocator init --config /etc/idlease/allocator.conf >/dev/null
  install -o idlease-agent -m 400 /var/lib/idlease/agent.token /etc/idlease
  systemctl --quiet enable --now idlease-allocator idlease-agent
  idlease sequence create orders >/dev/null
  idlease sequence create events --kind snowflake >/dev/null

  step "An upgrade replaces both programs, and the agent can read the generation counters"
  add_devices
  replace_agent dpkg --install --force-confold ./*.deb
  for daemon in agent allocator; do [[ /proc/$(property $daemon MainPID)/exe -ef /usr/bin/idlease-$daemon ]]; done
  expect_only_counters_readable

  step "A stop after an upgrade releases the worker ID"
  stop_agent
  step "So does a plain stop"
  systemctl start idlease-agent
  stop_agent
  step "So does a stop after two reloads"
  systemctl start idlease-agent
  replace_agent systemctl reload idlease-agent
  replace_agent systemctl reload idlease-agent
  stop_agent

  step "A reload that fails leaves the agent serving"
  systemctl start idlease-agent
  local serving
  serving=$(property agent MainPID)
  echo "socket-group = root" >>/etc/idlease/agent.conf
  [[ $(systemctl reload idlease-agent 2>&1 || true) == *failed* ]]
  sed -i '$d' /etc/idlease/agent.conf
  draw
  [[ $(property agent MainPID) == "$serving" ]]

  step "Each daemon is restarted after a crash, even one that a reload started"
  replace_agent systemctl reload idlease-agent
  crash agent
  crash allocator

  step "Reboot, after a reload"
  replace_agent systemctl reload idlease-agent
  draw
  touch rebooted
  systemctl reboot
}

second_boot() {
  step "Both start at boot, with no generation counter, and the shutdown released the worker ID"
  systemctl is-active --quiet idlease-allocator
  systemctl is-active --quiet idlease-agent
  eventually is_released
  [[ $(journalctl --boot -1 --unit 'idlease-*' --output cat | grep -Eo '^Stopp[a-z]+ idlease-[a-z]+' | tail -n 4 | xargs) == \
    "Stopping idlease-agent Stopped idlease-agent Stopping idlease-allocator Stopped idlease-allocator" ]]
  draw

  step "Counters that appear just before a start can be read"
  systemctl stop idlease-agent
  add_devices
  systemctl start idlease-agent
  expect_only_counters_readable

  step "No ID came twice, and systemd never had to kill a daemon"
  [[ $(journalctl --unit 'idlease-*') != *"Killing process"* ]]
  [[ -z $(sort ids | uniq --repeated) ]]

  step "Removing the agent's package stops it cleanly"
  draw
  dpkg --remove idlease-agent
  is_released

  echo "Every step passed."
  systemctl poweroff
}

if [[ -e rebooted ]]; then second_boot; else first_boot; fi
