// A `hutch serve` on a free loopback port, as it would be deployed: with a token and an audit file.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { request } from './http.mjs';
import { loadJob } from './jobs.mjs';
import { built } from './paths.mjs';

const TOKEN = 'bench';
export const GREEDY_TOKEN = 'greedy';
const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };

/** `withNeighbour` is more config, and adds a second tenant. */
export async function startHutch(pool, withNeighbour) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'hutch-bench-'));
  const tokens = [{ token: TOKEN, tenant: 'bench' }];
  if (withNeighbour) tokens.push({ token: GREEDY_TOKEN, tenant: 'greedy' });
  const config = {
    ...withNeighbour,
    pool,
    tokens,
    store: 'store.db',
    http: { audit: 'audit.log' },
  };
  fs.writeFileSync(path.join(folder, 'hutch.json'), JSON.stringify(config));
  const child = spawn(built('hutch'), ['serve', '--port', '0', '--config', 'hutch.json'], {
    cwd: folder,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const said = String(await once(child.stderr, 'data'));
  const url = /^Listening on (\S+)/.exec(said)?.[1];
  if (!url) throw new Error(said);
  return {
    url,
    post: async (route, body) =>
      JSON.parse(await request(url + route, JSON.stringify(body), headers)),
    peakMemoryMb: () =>
      /VmHWM:\s+(\d+)/.exec(fs.readFileSync(`/proc/${child.pid}/status`))[1] / 1024,
    async close() {
      child.kill('SIGKILL');
      await once(child, 'exit');
      fs.rmSync(folder, { recursive: true });
    },
  };
}

/** The small job. `alone` is its code with the rows written in, so that one request is one run. */
export async function loadSmallJob() {
  const { code, answer, expected } = await loadJob('small');
  const alone = code.replace(/await orders\.list\(.*\)/, JSON.stringify(answer));
  const check = (value) => {
    if (JSON.stringify(value) !== expected)
      throw new Error(`a wrong value: ${JSON.stringify(value)}`);
  };
  return { code, alone, answer, check };
}
