// Noisy neighbours: what a quiet tenant of `hutch serve` feels of a greedy one, and what that costs.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from '../support/http.mjs';
import { median, percentile, printTable } from '../support/report.mjs';
import { startHutch } from '../support/serve.mjs';
import { APPETITES, TOOLS, answerCalls } from '../support/greedy.mjs';

const SECONDS = 6;
const GAP_MS = 5;
const pathOf = (file) => fileURLToPath(new URL(file, import.meta.url));

async function timeUntil(end, ask) {
  const times = [];
  while (performance.now() < end) {
    const start = performance.now();
    await ask();
    times.push(performance.now() - start);
    await sleep(GAP_MS);
  }
  return times;
}

async function measureBeside(appetite) {
  const server = { command: process.execPath, args: [pathOf('../support/greedy.mjs'), TOOLS] };
  const hutch = await startHutch(undefined, { mcpServers: { tools: server } });
  const runOnce = async () => {
    const { status } = await hutch.post('/v1/runs', { code: 'await tools.quick()' });
    if (status !== 'ok') throw new Error(`the quiet tenant's run ended as ${status}`);
  };
  await runOnce();
  // In a process of its own, so that its replies do not hold up the quiet client.
  const greedy = fork(pathOf('../support/greedy.mjs'), [appetite, hutch.url]);
  try {
    await once(greedy, 'message');
    const end = performance.now() + SECONDS * 1000;
    const probe = () => request(`${hutch.url}/healthz`);
    const [probes, runs] = await Promise.all([timeUntil(end, probe), timeUntil(end, runOnce)]);
    return [appetite, percentile(probes, 0.99), percentile(runs, 0.99), hutch.peakMemoryMb()];
  } finally {
    greedy.kill('SIGKILL');
    await hutch.close();
  }
}

async function measureResumes() {
  const hutch = await startHutch();
  const times = { 90: [], 900: [] };
  try {
    for (const count of [90, 90, 900, 90, 900, 90, 900, 90]) {
      const start = performance.now();
      await answerCalls(hutch.post, count);
      times[count].push(performance.now() - start);
    }
  } finally {
    await hutch.close();
  }
  return [median(times[90]), median(times[900]), median(times[900]) / median(times[90])];
}

export default async function () {
  const rows = [];
  for (const appetite of Object.keys(APPETITES)) rows.push(await measureBeside(appetite));
  printTable(
    'Beside a greedy tenant',
    ['The greedy tenant', '/healthz p99, ms', "A quiet run's p99, ms", 'Supervisor peak, MiB'],
    rows,
  );
  printTable(
    'Calls that an HTTP client answers, one after another',
    ['90 calls, ms', '900 calls, ms', 'Ratio'],
    [await measureResumes()],
  );
}
