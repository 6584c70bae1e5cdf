// Hosts one sandbox of ../peers/, so that no other's threads or garbage slow it down.
import assert from 'node:assert/strict';
import { loadJob } from './jobs.mjs';
import { measureLatency, measureThroughput } from './measure.mjs';

const sandbox = await (await import(`../peers/${process.argv[2]}.mjs`)).open();

process.on('message', async ({ job: name, runs, lanes, seconds }) => {
  const job = await loadJob(name);
  const run = await sandbox.prepare(job.code, async () => job.answer);
  const runOnce = async () => assert.equal(JSON.stringify(await run()), job.expected);
  process.send(
    await (runs ? measureLatency(runOnce, runs) : measureThroughput(runOnce, lanes, seconds)),
  );
});
process.on('disconnect', async () => {
  await sandbox.close?.();
  process.exit();
});
process.send('ready');
