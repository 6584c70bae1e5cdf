// Saturation over loopback HTTP. Both servers get the same program from the same client.
import os from 'node:os';
import * as workerdPeer from '../peers/workerd.mjs';
import { measureThroughput } from '../support/measure.mjs';
import { median, printTable } from '../support/report.mjs';
import { loadSmallJob, startHutch } from '../support/serve.mjs';

const ROUNDS = 3;
const SECONDS = 2;

export default async function () {
  const { code, alone, answer, check } = await loadSmallJob();
  const lanes = 4 * os.availableParallelism();
  const hutch = await startHutch();
  const workerd = await workerdPeer.open();
  async function runAndAnswer() {
    const { runId, pending } = await hutch.post('/v1/runs', { code, functions: ['orders.list'] });
    const results = { [pending[0].callId]: answer };
    return (await hutch.post(`/v1/runs/${runId}/resume`, { results })).value;
  }
  // Each gives a way to do one run, for one round.
  const contestants = {
    'workerd, a fresh isolate for each': () => workerd.prepare(alone, () => null),
    'hutch, a fresh process for each': () => async () =>
      (await hutch.post('/v1/runs', { code: alone })).value,
    "hutch, with a call of the client's: stored in SQLite, and resumed": () => runAndAnswer,
  };
  const rates = Object.keys(contestants).map(() => []);
  try {
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, prepare] of Object.values(contestants).entries()) {
        const run = await prepare();
        const runOnce = async () => check(await run());
        await measureThroughput(runOnce, lanes, SECONDS / 4);
        rates[index].push(await measureThroughput(runOnce, lanes, SECONDS));
      }
    }
  } finally {
    await Promise.all([hutch.close(), workerd.close()]);
  }
  const medians = rates.map(median);
  printTable(
    `The small job over HTTP at saturation, ${lanes} at once`,
    ['', 'runs per second', "times workerd's"],
    Object.keys(contestants).map((name, index) => [
      name,
      medians[index],
      medians[index] / medians[0],
    ]),
  );
}
