#!/bin/sh
# Serves one MCP server to an agent whose user can neither read its credential nor start it with that credential.
# Run it as a user of its own, whose home no one else can enter:
#
#   serve.sh ADDRESS COMMAND...
#
# ~/credential     holds the server's credential. COMMAND gets it as the variable CREDENTIAL.
# ~/agent.token    holds the token that the agent sends. It opens the proxy, and nothing else.
# ~/.config/acs/   holds the rules. The Guardian and the record are this user's too, so the agent cannot approve a call.
set -eu

address=$1
shift
cd "$HOME"
exec acs-mcp --name billing --listen "$address" --client agent=agent.token --env-file CREDENTIAL=credential -- "$@"
