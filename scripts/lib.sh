# Shared by the scripts in this directory.
# shellcheck shell=bash

set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

started=()
# shellcheck disable=SC2034 # The scripts use it.
all_bindings=(python node java postgresql)

say() { printf '%s\n' "$*" >&2; }

die() {
  say "${0##*/}: $*"
  exit 1
}

# build PRESET [CMAKE BUILD OPTIONS]
build() {
  local preset=$1
  shift
  (cd "$root" && cmake --preset "$preset" --log-level=WARNING >/dev/null && cmake --build --preset "$preset" -j "$(nproc)" "$@") >&2
}

# configure_bindings NAME...: sets up and configures build/bindings, for those directories of bindings/.
configure_bindings() {
  "$root/scripts/setup" build "$@"
  cmake -S "$root/bindings" -B "$root/build/bindings" -G Ninja --log-level=WARNING -Wno-unused-cli \
    -DIDLEASE_BINDINGS="$(IFS=';' && echo "$*")" -DIDLEASE_PACKAGE_DIR="$root/build/packages" \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
    -DPython_EXECUTABLE=/usr/bin/python3 -DPG_CONFIG="$root/build/tools/postgresql/pg_config" \
    -DPG_SYSROOT="$(realpath -m "$root/build/tools/unpacked/postgresql")" >/dev/null
}

# Builds the packages of bindings/, and puts the extension into the PostgreSQL servers that scripts/setup unpacked.
prepare_bindings() {
  local tools=$root/build/tools
  "$root/scripts/package" "${all_bindings[@]}" >/dev/null
  dpkg-deb --extract "$root"/build/packages/postgresql-*-idlease_*.deb "$tools/unpacked/postgresql"
  [[ -e $tools/postgresql-newest ]] || return 0
  cmake -S "$root/bindings" -B "$root/build/postgresql-newest" -G Ninja -DIDLEASE_BINDINGS=postgresql \
    -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DPG_CONFIG="$tools/postgresql-newest/bin/pg_config" >/dev/null
  cmake --build "$root/build/postgresql-newest" --target install >&2
}

# Prints the option that makes Clang use GCC's standard library, and not the older one that Debian has.
clang_gcc_option() { echo "--gcc-install-dir=$(dirname "$(${CXX:-c++} -print-libgcc-file-name)")"; }

# start LOG COMMAND...: runs a server until this script ends.
start() {
  local log=$1
  shift
  # A session of its own keeps Ctrl-C from it, so that the servers stop in order.
  setsid setpriv --pdeathsig TERM "$@" >>"$log" 2>&1 </dev/null 9>&- &
  started+=("$!")
  trap stop_all EXIT
  trap 'exit 0' INT TERM HUP
}

stop_all() {
  local i
  for ((i = ${#started[@]} - 1; i >= 0; i--)); do
    kill "${started[i]}" 2>/dev/null || true
    wait "${started[i]}" || true
  done
}

# claim_directory DIR: creates it, for this script alone.
claim_directory() {
  mkdir -p "$1"
  chmod 700 "$1"
  exec 9>"$1/lock"
  flock --nonblock 9 || die "another copy is already running in $1"
}

# require_free_ports PORT...
require_free_ports() {
  local port
  for port; do
    if (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then
      die "port $port is in use; stop what uses it, or set IDLEASE_BASE_PORT to the first of 20 free ports"
    fi
  done
}
