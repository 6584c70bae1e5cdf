// Three replicas behind nginx on one PostgreSQL, while one is killed and the database restarts.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, root, Scratch } from '../support/hutch.mjs';
import { Postgres } from '../support/postgres.mjs';
import { callIds, Client, freePort, serve } from '../support/serve.mjs';
import { mockServer } from '../support/servers.mjs';
import { callsOf, shopTools, tokens } from './support.mjs';

const LANES = 6;
const PARKED = 9;
const code = `await shop.list();
  for (const step of [1, 2]) await shop.cancel({ job: input, step });
  return input`;

async function startNginx(scratch, replicas) {
  const port = await freePort();
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  const config = `daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log off;
      ${folders.map((name) => `${name}_temp_path ${name};`).join(' ')}
      upstream hutch { ${replicas.map(({ url }) => `server ${new URL(url).host};`).join(' ')} }
      server {
        listen 127.0.0.1:${port};
        location / { proxy_pass http://hutch; proxy_set_header Host $http_host; }
      }
    }`;
  const PATH = [path.join(root, '.deps/nginx/usr/sbin'), process.env.PATH, '/usr/sbin'].join(':');
  const args = ['-p', scratch.dir, '-e', 'nginx.log', '-c', scratch.write('nginx.conf', config)];
  const nginx = scratch.start(args, { command: 'nginx', env: { PATH } });
  await once(nginx, 'spawn');
  // It writes that file once it has the port, which another test may have taken meanwhile.
  await eventually(() => nginx.exitCode !== null || fs.existsSync(scratch.path('nginx.pid')));
  if (nginx.exitCode !== null) {
    assert.match(fs.readFileSync(scratch.path('nginx.log'), 'utf8'), /in use/);
    fs.rmSync(scratch.path('nginx.log'));
    return startNginx(scratch, replicas);
  }
  const front = new Client(`http://127.0.0.1:${port}`);
  await eventually(() => front.get('/readyz').catch(() => false), 'nginx to start');
  return front;
}

/** What a careful client does: it repeats a request that is safe to repeat. */
async function insist({ url, token }, target, body, headers) {
  for (let tries = 0; tries < 100; tries++, await sleep(100)) {
    const options = {
      method: 'POST',
      body: JSON.stringify(body),
      headers: { authorization: `Bearer ${token}`, ...headers },
    };
    const reply = await fetch(url + target, options);
    const text = await reply.text();
    if (reply.ok) return JSON.parse(text);
    assert.ok([502, 503].includes(reply.status), text);
  }
  assert.fail(`${target} kept failing`);
}

test(
  'a survivor finishes every waiting run, and no write is repeated',
  { timeout: 120_000 },
  async (t) => {
    const scratch = new Scratch(t);
    const postgres = await Postgres.create();
    t.after(() => postgres.remove());
    const store = await postgres.newDatabase();
    // Each replica starts a mock of its own, and all three write to one log.
    const shop = mockServer(scratch, {
      tools: { ...shopTools, cancel: { ...shopTools.cancel, delayMs: 20 } },
    });
    const config = { store, tokens, mcpServers: { shop: shop.entry } };
    const replicas = await Promise.all([1, 2, 3].map(() => serve(t, config, { scratch })));
    const [victim, ...survivors] = replicas;
    const front = await startNginx(scratch, replicas);
    const [agent, person] = [front.as('agent-of-a'), front.as('person-of-a')];

    const begin = (client, job) =>
      insist(client, '/v1/runs', { code, input: job }, { 'idempotency-key': `job-${job}` });
    const results = new Map();
    async function finish(job, result) {
      while (result.status === 'pending') {
        // Twice at once, so that two replicas race for the run.
        const approve = () =>
          insist(person, `/v1/runs/${result.runId}/resume`, { approve: callIds(result) });
        [result] = await Promise.all([approve(), approve()]);
      }
      results.set(job, result);
    }

    // These wait for a person all through the trouble, and began on the replica that dies.
    const parked = await Promise.all(
      Array.from({ length: PARKED }, (_, job) => begin(victim.as(agent.token), job)),
    );
    let jobs = PARKED;
    let isLoading = true;
    const lane = async () => {
      for (let job; isLoading && jobs < 2000;)
        await finish((job = jobs++), await begin(agent, job));
    };
    const load = Promise.all(Array.from({ length: LANES }, lane));
    const progress = (goal = results.size + 2 * LANES) =>
      Promise.race([load, eventually(() => results.size >= goal)]);
    await progress();
    victim.child.kill('SIGKILL');
    await progress();
    await postgres.stop();
    await postgres.start();
    await progress();
    isLoading = false;
    await load;
    await Promise.all(parked.map((result, job) => finish(job, result)));

    const writes = callsOf(shop, 'cancel').map(({ job, step }) => `${job}.${step}`);
    assert.equal(new Set(writes).size, writes.length, 'a write was repeated');
    assert.equal(results.size, jobs);
    let inDoubt = 0;
    for (const [job, { status, value, error }] of results) {
      // A write that was on its way when its replica died is reported, and never sent again.
      if (job >= PARKED && error?.name === 'OutcomeUnknown') {
        inDoubt++;
        continue;
      }
      assert.deepEqual([status, value], ['ok', job], JSON.stringify(error));
      assert.ok(writes.includes(`${job}.1`) && writes.includes(`${job}.2`));
    }
    t.diagnostic(`${jobs} runs, ${writes.length} writes, ${inDoubt} in doubt`);
    assert.ok(inDoubt <= LANES);
    for (const survivor of survivors) {
      const runs = await survivor.as(person.token).list('?limit=1000');
      assert.ok(runs.length && runs.every(({ status }) => ['ok', 'error'].includes(status)));
      await eventually(() => survivor.audit().some(({ decision }) => decision === 'approved'));
      await survivor.stop();
    }
    assert.ok(!fs.existsSync(scratch.path('state/hutch/store.db')));
  },
);
