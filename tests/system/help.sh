#!/usr/bin/env bash
# help.sh BUILD_DIR: the reference page, the man pages and completion all agree with --help.
set -euo pipefail
source_dir=$(cd "$(dirname "$0")/../.." && pwd)
PATH=$1/bin:$PATH

"$source_dir/scripts/describe" "$1/bin" reference | diff "$source_dir/docs/reference.md" - ||
  { echo "Run: scripts/describe build/bin reference > docs/reference.md" && exit 1; }

for page in idlease.1:--fail-at idlease-agent.8:--takeover idlease-allocator.8:--tls-client-ca; do
  text=$(LC_ALL=C MANWIDTH=120 man --warnings --local-file "$1/packaging/${page%:*}.gz" 2>&1)
  [[ $text == *"${page#*:}"* && $text != *warning:* ]] || { echo "$text" && exit 1; }
done

# Each option that the docs or the sample configs name is one that a program has.
known=$(cat "$source_dir/docs/reference.md")
cd "$source_dir"
while read -r option; do
  [[ $known == *"$option"[\ \`]* ]] || { echo "no program has $option" && exit 1; }
done < <(grep -oh '`--[a-z-]*' README.md docs/*.md | tr -d '`' | grep -vx -- '--fail-with-body\|--cluster\|--shortener\|--asan\|--enable-native-access\|--tsan\|--'
  sed -n 's/^\(# \)\?\([a-z-]*\) = .*/--\2/p' conf/*.conf)

set +u
# shellcheck source=packaging/completion.bash
source packaging/completion.bash
# completes EXPECTED WORD...
completes() {
  COMP_WORDS=("${@:2}")
  COMP_CWORD=$(($# - 2))
  _idlease "$2" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  [[ ${COMPREPLY[*]} == "$1" ]] || { echo "${*:2}: ${COMPREPLY[*]}" && exit 1; }
}
completes "sequence status" idlease s
completes "resume retire" idlease --json sequence re
completes "--layout --length" idlease sequence create orders --l
completes "" idlease sequence create --blocklist ""
completes "--takeover" idlease-agent --ta
completes "init" idlease-allocator i
