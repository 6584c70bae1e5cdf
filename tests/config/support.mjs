import assert from 'node:assert/strict';
import { nodeServer } from '../support/servers.mjs';

export const reporter = (...args) => nodeServer('tests/config/report-server.mjs', ...args);

/** How the server `s` of a config file was started: `{ args, cwd, env }`. */
export const reportOf = (scratch, file, options) =>
  scratch.value('return await sdk.s.report()', { flags: ['--config', file], ...options });

/** The findings of `hutch doctor`, with its `status` and `stderr`. */
export async function doctor(scratch, config, { flags = [], ...options } = {}) {
  const file = typeof config === 'string' ? config : scratch.write('hutch.json', config);
  const args = ['doctor', '--json', '--config', file, ...flags];
  const { status, stdout, stderr } = await scratch.exec(args, options);
  assert.ok(stdout, stderr);
  return { ...JSON.parse(stdout), status, stderr };
}
