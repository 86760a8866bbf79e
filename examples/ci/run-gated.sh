#!/usr/bin/env bash
# Runs a headless agent behind the gate, and fails if the gate stopped it, lapsed or never ran.
# The agent itself exits 0 in all three cases.
#
#   examples/ci/run-gated.sh claude-code claude -p "Fix the failing test"
set -uo pipefail

host=${1:?the name of a host, then the command that runs it}
shift
began=$(date +%s)
acs install "$host" </dev/null || exit

"$@"
agent=$?

acs report --since "$began" && acs verify && exit "$agent"
