#!/bin/sh
# The client that the MCP conformance suite drives: `hutch run`, with the suite's server behind it.
set -eu
case $MCP_CONFORMANCE_SCENARIO in
  auth/*) exec "$(dirname "$0")/conformance-sign-in.sh" "$@" ;;
esac
here=$(dirname "$0")/../upstream/conformance
export MCP_URL="$1" HUTCH_CONFIG="$here/hutch.json"
input=${MCP_CONFORMANCE_CONTEXT:-null}

# This one wants a schema back as hutch keeps it, and guests see only the types made from that.
if [ "$MCP_CONFORMANCE_SCENARIO" = json-schema-2020-12-preservation ]; then
  export XDG_CACHE_HOME="$XDG_CACHE_HOME/preservation"
  "$HUTCH_BIN" run -e 'Object.keys(sdk.suite)'
  input="{\"kept\": $(cat "$XDG_CACHE_HOME"/hutch/tools/*.json)}"
fi
exec "$HUTCH_BIN" run --input "$input" "$here/calls.js"
