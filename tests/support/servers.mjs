// Entries for a config's `mcpServers`: the reference servers, and the scripted one.
import fs from 'node:fs';
import path from 'node:path';

import { root } from './hutch.mjs';

let mocks = 0;

/** An entry that runs a script of this repository. */
export const nodeServer = (script, ...args) => ({
  command: process.execPath,
  args: [path.join(root, script), ...args],
});

/** `name` is "filesystem", "memory" or "everything". */
export const referenceServer = (name, ...args) =>
  nodeServer(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`, ...args);

/** A server that behaves as `spec` says: mock-server.mjs lists the keys. */
export function mockServer(scratch, spec) {
  const name = `mock-${++mocks}`;
  const log = scratch.write(`${name}.log`, '');
  const file = `${name}.json`;
  const lines = () => fs.readFileSync(log, 'utf8').split('\n').slice(0, -1).map(JSON.parse);
  const mock = {
    entry: nodeServer('tests/support/mock-server.mjs', scratch.path(file)),
    /** Replaces the spec, for the running server too. */
    become: (next) => scratch.write(file, { ...next, log }),
    /** All that was logged, in order. */
    lines,
    received: (method) => lines().filter((message) => message.method === method),
    /** The process id of each start. */
    starts: () => lines().flatMap((line) => line.started ?? []),
  };
  mock.become(spec);
  return mock;
}
