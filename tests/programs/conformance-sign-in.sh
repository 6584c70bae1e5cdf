#!/bin/sh
# The client for the conformance suite's auth/ scenarios: a user who signs in when hutch asks.
set -eu
here=$(dirname "$0")/../upstream/conformance
export XDG_STATE_HOME="$XDG_STATE_HOME/$MCP_CONFORMANCE_SCENARIO" BROWSER="node $here/browser.mjs"
export HUTCH_CONFIG="$XDG_STATE_HOME/hutch.json"
mkdir -p "$XDG_STATE_HOME"

# A string of the scenario's context, still escaped as JSON.
given() {
  printf '%s' "${MCP_CONFORMANCE_CONTEXT:-}" | sed -n "s/.*\"$1\":\"\([^\"]*\)\".*/\1/p"
}

grant=authorization_code document=
case $MCP_CONFORMANCE_SCENARIO in
  auth/client-credentials-*) grant=client_credentials ;;
  auth/wif-*) grant=jwt_bearer ;;
  auth/basic-cimd) document=https://conformance-test.local/client-metadata.json ;;
esac
given valid_jwt >"$XDG_STATE_HOME/jwt"
cat >"$HUTCH_CONFIG" <<END
{
  "mcpServers": {
    "suite": {
      "url": "$1",
      "oauth": {
        "grant": "$grant",
        "clientId": "$(given client_id)",
        "clientSecret": "$(given client_secret)",
        "privateKey": "$(given private_key_pem)",
        "clientMetadataUrl": "$document",
        "assertionFile": "$XDG_STATE_HOME/jwt"
      }
    }
  },
  "approval": { "allow": ["suite.*"] }
}
END

for _ in first second third; do
  said=$("$HUTCH_BIN" run -e 'await sdk.suite["test-tool"]()' 2>&1) && exit 0
  echo "$said" >&2
  case $said in
    *'hutch login'*) "$HUTCH_BIN" login suite </dev/null ;;
    *) exit 1 ;;
  esac
done
exit 1
