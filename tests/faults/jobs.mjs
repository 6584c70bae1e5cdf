// Typical jobs for a sweep. Each may fail with an error, but may never be wrong.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { root } from '../support/hutch.mjs';
import { Trial } from './sweep.mjs';

const pool = { size: 0 };

/** Whether a run succeeded, in which case it must have this value; otherwise it must say why not. */
function gives(result, value) {
  if (result.status === 'ok') assert.deepEqual(result.value, value);
  else assert.ok(result.error?.name && result.error.message, JSON.stringify(result));
  return result.status === 'ok';
}

/** A request may go unanswered only if hutch gives up, and says why. */
async function finish(trial, replies) {
  const status = await trial.end();
  if (replies.some((reply) => !reply.result && !reply.error)) {
    assert.notEqual(status, 0, 'it left a request unanswered, and exited as if all were well');
    assert.match(trial.stderr, /^hutch: /m);
  }
}

/** `hutch run`, with a file. */
export function commandLine(scratch) {
  const code = `import fs from 'node:fs/promises';
    console.log('saving', input);
    await fs.writeFile('note', 'x'.repeat(input.size));
    return { size: (await fs.readFile('note', 'utf8')).length };`;
  fs.mkdirSync(scratch.path('work'));
  const config = scratch.write('hutch.json', { pool, workspace: { root: 'work' } });
  const args = ['run', '--json', '--config', config, '--input', '{"size":9000}', '-e', code];
  return async (start) => {
    const trial = start(args);
    const status = await trial.end();
    const [result] = trial.messages;
    const succeeded = Boolean(result) && gives(result, { size: 9000 });
    assert.equal(status === 0, succeeded);
    if (!result) assert.match(trial.stderr, /^hutch: /m);
    if (succeeded) assert.equal(result.logs.length + (result.stats.logsDropped ?? 0), 1);
    return succeeded;
  };
}

/** `hutch rpc`, with a key that is spelt with an escape: to miss it would be to run without input. */
export function escapedKey(scratch) {
  const args = ['rpc', '--config', scratch.write('hutch.json', { pool })];
  return async (start) => {
    const trial = start(args);
    trial.respell = (line) => line.replace('"input"', '"\\u0069nput"');
    const reply = await trial.ask('run', { code: 'return input', input: 7 });
    await finish(trial, [reply]);
    return Boolean(reply.result) && gives(reply.result, 7);
  };
}

/** `hutch mcp`: a listing, a search, a call of an upstream server, and two things that are denied. */
export function gateway(scratch) {
  const shop = { command: path.join(root, 'tests/faults/server.sh'), protocol: 'legacy' };
  const config = scratch.write('hutch.json', {
    pool,
    mcpServers: { shop },
    approval: { deny: ['shop.wipe'] },
    workspace: { root: path.dirname(scratch.write('work/note', '')), access: 'read-only' },
  });
  const code = `import fs from 'node:fs/promises';
    const { sum } = await sdk.shop.total({ year: 2020 });
    for (const denied of [() => sdk.shop.wipe({}), () => fs.rm('note')])
      try { await denied(); return 'it was allowed'; } catch {}
    return sum;`;
  const converse = async (start) => {
    fs.rmSync(scratch.path('cache'), { recursive: true, force: true });
    const trial = start(['mcp', '--config', config]);
    const replies = [
      await trial.ask('initialize', { protocolVersion: '2025-06-18', capabilities: {} }),
      await trial.ask('tools/list'),
      await trial.ask('tools/call', { name: 'search', arguments: { query: 'orders' } }),
      await trial.ask('tools/call', { name: 'execute', arguments: { code } }),
    ];
    await finish(trial, replies);
    return replies.map(({ result }) => result);
  };
  // Declarations may lose detail, but nothing may go missing without a word.
  const wanted = [/"2025-06-18"/, /total.*\/workspace/, /total/, /^{"content":\[{[^}]*"42"}\]/];
  const isError = (result) =>
    !result || result.isError || /unavailable/.test(JSON.stringify(result));

  return async (start) => {
    const results = await converse(start);
    results.forEach(
      (result, i) => isError(result) || assert.match(JSON.stringify(result), wanted[i]),
    );
    return !results.some(isError);
  };
}

const functions = [
  { name: 'shop.note', durable: true },
  { name: 'shop.pay', approval: true },
];
const payment = 'const receipt = await shop.note(input); return [receipt, await shop.pay(input)]';

/**
 * `hutch rpc`: a run that waits for approval and is resumed. A healthy hutch then goes on with
 * whatever is in the store, and no effect may happen twice or without approval.
 */
export function storedRun(scratch) {
  const store = scratch.path('runs.db');
  const args = ['rpc', '--config', scratch.write('hutch.json', { pool, store })];
  const effects = new Set();
  const approved = new Set();
  const wrongs = [];
  const serve = (trial) => {
    trial.onRequest = ({ fn, input, runId }) => {
      if (effects.has(`${fn} ${input}`)) wrongs.push(`${fn}(${input}) was called twice`);
      if (fn === 'shop.pay' && !approved.has(runId)) wrongs.push(`${runId} paid unasked`);
      effects.add(`${fn} ${input}`);
      return { value: `${fn} ${input}` };
    };
    return trial;
  };
  const approve = (trial, { runId, pending }) => {
    approved.add(runId);
    const ids = pending.map(({ callId }) => callId);
    return trial.ask('resume', { runId, functions, approve: ids });
  };

  const job = async (start, input) => {
    const trial = serve(start(args));
    const replies = [
      await trial.ask('run', { code: payment, input, functions, approval: 'later' }),
    ];
    if (replies[0].result?.status === 'pending')
      replies.push(await approve(trial, replies[0].result));
    await finish(trial, replies);
    assert.deepEqual(wrongs.splice(0), []);
    const { result } = replies.at(-1);
    return Boolean(result) && gives(result, [`shop.note ${input}`, `shop.pay ${input}`]);
  };

  job.checkStore = async () => {
    const sql = (text) => String(execFileSync('sqlite3', [store, text])).trim();
    assert.equal(sql('PRAGMA integrity_check'), 'ok');
    const trial = serve(new Trial(scratch.start(args)));
    for (const runId of sql('SELECT id FROM hutch_runs').split('\n')) {
      let reply = await trial.ask('resume', { runId, functions });
      if (reply.result?.status === 'pending') reply = await approve(trial, reply.result);
      assert.ok(reply.result, `run ${runId}: ${JSON.stringify(reply)}`);
      const input = reply.result.calls[0]?.input;
      gives(reply.result, [`shop.note ${input}`, `shop.pay ${input}`]);
    }
    assert.equal(await trial.end(), 0);
    assert.deepEqual(wrongs, []);
  };
  return job;
}
