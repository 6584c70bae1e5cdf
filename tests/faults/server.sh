#!/bin/sh
# An MCP server with two tools. A sweep starts it hundreds of times, which Node would take too long for.
tool='{"name":"total","description":"Adds up orders","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","properties":{"year":{"type":"integer"}}}}'
banned='{"name":"wipe","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object"}}'
while read -r line; do
  case $line in
    *'"id":'*'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}' ;;
    *'"tools/list"'*) result="{\"tools\":[$tool,$banned]}" ;;
    *'"tools/call"'*'{"year":2020}'*) result='{"content":[{"type":"text","text":"{\"sum\":42}"}]}' ;;
    *'"tools/call"'*) result='{"content":[]}' ;;
    *) continue ;;
  esac
  id=${line#*\"id\":}
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${id%%,*}" "$result"
done
