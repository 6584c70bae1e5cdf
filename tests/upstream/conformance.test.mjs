// The official suite's client scenarios, in both eras. Any that is not an expected failure must pass.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';

import { program, root, Scratch } from '../support/hutch.mjs';

const here = (name) => path.join(root, 'tests/upstream/conformance', name);
const required = {
  '2025-11-25': ['initialize', 'tools_call', 'sse-retry', 'auth/scope-step-up'],
  '2026-07-28': [
    'tools_call',
    'request-metadata',
    'sep-2322-client-request-state',
    'http-standard-headers',
    'http-custom-headers',
    'http-invalid-tool-headers',
    'json-schema-ref-no-deref',
    'json-schema-2020-12-preservation',
    'auth/metadata-default',
    'auth/authorization-server-migration',
    'auth/client-credentials-basic',
    'auth/client-credentials-jwt',
    'auth/wif-jwt-bearer',
  ],
  '2025-03-26': [
    'auth/2025-03-26-oauth-metadata-backcompat',
    'auth/2025-03-26-oauth-endpoint-fallback',
  ],
};

for (const [revision, scenarios] of Object.entries(required)) {
  test(`conformance as a client of ${revision}`, async (t) => {
    const args = [
      ['--import', here('loopback.mjs')],
      [path.join(root, 'node_modules/@modelcontextprotocol/conformance/dist/index.js'), 'client'],
      ['--command', path.join(root, 'tests/programs/conformance-client.sh')],
      revision === '2025-03-26' ? ['--suite', 'backcompat'] : ['--requirements', revision],
      ['--timeout', '120000'], // it runs all the scenarios at once
      ['--expected-failures', here('expected-failures.yaml')],
    ];
    const { status, stdout, stderr } = await new Scratch(t).exec(args.flat(), {
      command: path.join(root, '.deps/node/bin/node'),
      env: { HUTCH_BIN: program },
    });
    assert.equal(status, 0, stdout + stderr);
    for (const name of scenarios) assert.match(stdout, new RegExp(`✓ ${name}: [1-9]`));
  });
}
