#!/usr/bin/env bash
# Approves one refund, tampers with it, lets it time out and resolves it, in a scratch home.
# This script plays Claude Code: it sends the hook the events that the agent would. No money moves.
#
#   examples/refunds/walkthrough.sh [FOLDER WITH acs AND acs-claude-code]
set -euo pipefail

bin=$(cd "${1:-$(dirname "$(command -v acs)")}" && pwd)
home=$(mktemp -d)
mkdir -p "$home/.config/acs" "$home/project"
cp "$(dirname "$0")/rules.toml" "$home/.config/acs/"
printf '[guardian]\nlease = "2s"\n' >"$home/.config/acs/config.toml"

acs() { env -i HOME="$home" USER=dev "$bin/acs" "$@"; }
trap 'acs guardian stop >/dev/null; rm -rf "$home"' EXIT

# event NAME CALL_ID AMOUNT: prints the hook's reply, which is empty for an allow.
event() {
    env -i HOME="$home" "$bin/acs-claude-code" --config "$home/.config/acs/config.toml" <<JSON
{"session_id": "5e55104e-0000-4000-8000-000000000001", "cwd": "$home/project", "hook_event_name": "$1",
 "tool_name": "mcp__billing__refund", "tool_use_id": "$2", "tool_response": "refunded",
 "tool_input": {"payment_id": "pay_42", "amount": $3}}
JSON
}

# refund CALL_ID AMOUNT: shows what the agent is told, and keeps it in $told.
refund() {
    told=$(event PreToolUse "$1" "$2" | sed 's/.*"permissionDecisionReason":"\([^"]*\)".*/stopped: \1/')
    echo "refund($2) -> ${told:-runs}"
}

approve_it() { acs approve "$(grep -o 'apr_[0-9a-z]*' <<<"$told" | head -n 1)" --yes; }

echo "# The agent asks, and a person approves this exact refund."
refund call_1 2000
approve_it

echo "# Another amount is another action."
refund call_2 5000

echo "# The approved one runs, but no result comes back before the lease lapses."
refund call_3 2000
sleep 2
refund call_4 2000

echo "# A person finds that the bank never saw it. A new attempt needs a new approval."
acs effects
acs resolve refund:pay_42 --failed
refund call_5 2000
approve_it
refund call_6 2000
event PostToolUse call_6 2000

echo "# It has happened now, so it never happens again, whatever the amount."
refund call_7 50
acs receipts
acs verify
