// Node 24, which scripts/setup.sh installs: the reference for what a guest's APIs must answer.
import { execFile } from 'node:child_process';
import path from 'node:path';
import { root } from './hutch.mjs';

/** Runs the body of an async function there, and gives its value by way of JSON. */
export function valueInNode(body, { cwd, env } = {}) {
  const script = `(async () => {${body}\n})().then((value) => process.stdout.write(JSON.stringify(value)))`;
  const options = { cwd, env: { TZ: 'UTC', ...env }, maxBuffer: Infinity };
  return new Promise((resolve, reject) => {
    const done = (error, stdout) => (error ? reject(error) : resolve(JSON.parse(stdout)));
    execFile(
      path.join(root, '.deps/node/bin/node'),
      ['--no-warnings', '-'],
      options,
      done,
    ).stdin.end(script);
  });
}
