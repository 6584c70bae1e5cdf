import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { childrenOf } from '../../tests/support/hutch.mjs';
import { request } from '../support/http.mjs';
import { measureLatency } from '../support/measure.mjs';
import { built } from '../support/paths.mjs';
import { median, percentile, printTable } from '../support/report.mjs';
import { startWorkerd } from '../support/workerd.mjs';

const ROUNDS = 10;
const RUNS_PER_ROUND = 30;
const WARM_UP_RUNS = 3000;
const MILESTONES = [1000, 5000, 10_000];

/** The path is the child's id, and is part of its code, so no two children share any. */
const PARENT = `
export default {
  fetch(request, env) {
    const id = request.url.slice(request.url.lastIndexOf('/') + 1);
    const child = env.LOADER.get(id, () => ({
      compatibilityDate: '2026-06-01',
      mainModule: 'main.js',
      modules: { 'main.js': 'export default { fetch: () => new Response("' + id + '") };' },
      globalOutbound: null,
    }));
    return child.getEntrypoint().fetch(request);
  },
};`;

async function startHutch(source) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'hutch-bench-'));
  const config = { main: 'main.js', compatibility_date: '2026-06-01' };
  config.worker_loaders = [{ binding: 'LOADER' }];
  fs.writeFileSync(path.join(folder, 'main.js'), source);
  fs.writeFileSync(path.join(folder, 'wrangler.json'), JSON.stringify(config));
  const stdio = ['ignore', 'ignore', 'pipe'];
  const child = spawn(built('hutch'), ['dev', '--port', '0'], { cwd: folder, stdio });
  const [line] = await once(createInterface({ input: child.stderr }), 'line');
  return {
    url: /^Listening on (.*)/.exec(line)[1],
    pid: child.pid,
    async close() {
      child.kill();
      await once(child, 'exit');
      fs.rmSync(folder, { recursive: true });
    },
  };
}

async function visit({ url }, id) {
  const answer = await request(`${url}/${id}`);
  if (answer !== id) throw new Error(`child ${id} answered ${answer}`);
}

/** The servers take turns in short rounds, so that a drift of the machine hits them alike. */
async function inRounds(servers, idOf) {
  const samples = servers.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, server] of servers.entries()) {
      const visitNext = () => visit(server, idOf());
      samples[at].push(...(await measureLatency(visitNext, RUNS_PER_ROUND)));
    }
  }
  return samples.map((all) => [median(all), percentile(all, 0.99)]);
}

async function latencies() {
  const servers = [await startHutch(PARENT), await startWorkerd(PARENT)];
  let count = 0;
  // For the compilers of the client and of the server.
  for (const server of servers) {
    for (let run = 0; run < WARM_UP_RUNS; run++) await visit(server, 'warm');
  }
  const warm = await inRounds(servers, () => 'warm');
  const fresh = await inRounds(servers, () => `new${count++}`);
  for (const server of servers) await server.close();
  return ['hutch dev', 'workerd'].map((name, at) => [name, ...fresh[at], ...warm[at]]);
}

/** A worker's own figure needs root; without that it counts as 0. */
function proportionalMib(pid) {
  try {
    return /^Pss:\s+(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1] / 1024;
  } catch {
    return 0;
  }
}

async function growth() {
  const server = await startHutch(PARENT);
  const rows = [];
  let count = 0;
  for (const milestone of MILESTONES) {
    while (count < milestone) await visit(server, `id${count++}`);
    await sleep(200);
    const children = childrenOf(server.pid);
    const descriptors = fs.readdirSync(`/proc/${server.pid}/fd`).length;
    const workersMib = children.reduce((sum, pid) => sum + proportionalMib(pid), 0);
    rows.push([
      `${milestone}`,
      proportionalMib(server.pid),
      workersMib,
      descriptors,
      children.length,
    ]);
  }
  await server.close();
  return rows;
}

export default async () => {
  printTable(
    'A request through the Worker Loader (ms)',
    ['', 'new child, median', 'p99', 'warm child, median', 'p99'],
    await latencies(),
  );
  printTable(
    'hutch dev after so many distinct ids',
    ['ids', 'supervisor (MiB)', 'workers (MiB)', 'descriptors', 'processes'],
    await growth(),
  );
};
