// Mixed runs through one `hutch rpc`, whose workers and zygotes are killed at random meanwhile.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { createInterface } from 'node:readline';
import { isDeepStrictEqual } from 'node:util';

import { eventually } from '../support/hutch.mjs';
import { pickKind } from './kinds.mjs';

const CONCURRENCY = 8;
const ROUNDS = 10;
const RUNS_PER_KILL = 100;
const POOL = { size: 2, max: 12 };
const MOST_ZYGOTES = 3;
// By the end of this round every cache has been filled, so later ones are compared with it.
const WARM_ROUND = 3;
const MEMORY_SLACK_KIB = 1024;

const read = (file) => {
  try {
    return fs.readFileSync(`/proc/${file}`, 'utf8');
  } catch {
    return '';
  }
};

/** The same numbers in [0, 1) every time. */
function seededRandom() {
  let state = 1;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

class Soak {
  #open = new Map();
  #lastId = 0;
  #random = seededRandom();
  /** Apart, since when a kill comes is a matter of timing, and which runs there are must not be. */
  #victimRandom = seededRandom();
  counts = { kills: 0, victims: 0 };

  constructor(scratch, isolation) {
    const config = scratch.write('hutch.json', { pool: { ...POOL, isolation } });
    this.child = scratch.start(['rpc', '--config', config], { stdio: ['pipe', 'pipe', 'inherit'] });
    this.exit = once(this.child, 'exit');
    createInterface({ input: this.child.stdout }).on('line', (line) => this.#receive(line));
    const functions = [{ name: 'host.twice' }, { name: 'host.never' }];
    this.#send({ method: 'define', params: { name: 'host', functions } });
  }

  async runMany(count) {
    const client = async () => {
      while (count-- > 0) await this.#runOne();
    };
    const died = this.exit.then(([code, signal]) => assert.fail(`hutch ended: ${signal ?? code}`));
    await Promise.race([Promise.all(Array.from({ length: CONCURRENCY }, client)), died]);
  }

  /** Before any kill, which could otherwise put it off until after the warm round. */
  async openStore() {
    const id = ++this.#lastId;
    const answered = new Promise((resolve) => this.#open.set(id, resolve));
    const params = { code: 'await host.twice(1); throw new Error()', functions: 'host' };
    this.#send({ id, method: 'run', params });
    assert.equal((await answered).result.status, 'error');
  }

  /** What hutch holds once it has come to rest. A zombie that stays fails this. */
  measure() {
    const { pid } = this.child;
    const look = () => ({
      children: this.#children(),
      descriptors: fs.readdirSync(`/proc/${pid}/fd`).length,
    });
    const isAsleep = (id) => /\) S/.test(read(`${id}/stat`));
    return eventually(() => {
      const { children, descriptors } = look();
      // Until hutch sleeps too, it may have a child whose descriptors are still on their way.
      const atRest =
        [...children, pid].every(isAsleep) && isDeepStrictEqual(look(), { children, descriptors });
      const memoryKib = Number(/RssAnon:\s*(\d+)/.exec(read(`${pid}/status`))[1]);
      // Each child has a socket and a pidfd, and the pool's size follows demand.
      const otherDescriptors = descriptors - 2 * children.length;
      return atRest && { processes: children.length, otherDescriptors, memoryKib };
    }, 'every dead child to be reaped');
  }

  #children() {
    const { pid } = this.child;
    return read(`${pid}/task/${pid}/children`).split(' ').filter(Boolean).map(Number);
  }

  #killOne() {
    const children = this.#children();
    const victim = children[Math.floor(this.#victimRandom() * children.length)];
    try {
      if (victim) this.counts.kills += process.kill(victim, 'SIGKILL');
    } catch (error) {
      assert.equal(error.code, 'ESRCH');
    }
  }

  async #runOne() {
    const id = ++this.#lastId;
    const kind = pickKind(this.#random());
    const params = { code: kind.code, input: id, caps: kind.caps, functions: 'host' };
    const answered = new Promise((resolve) => this.#open.set(id, resolve));
    this.#send({ id, method: 'run', params });
    if (kind.cancelAtOnce) this.#send({ method: 'cancel', params: { run: id } });
    if (this.#random() * RUNS_PER_KILL < 1) setTimeout(() => this.#killOne(), this.#random() * 3);

    const reply = await answered;
    const { result } = reply;
    assert.ok(result, JSON.stringify(reply));
    if (result.limit === 'crash' && /SIGKILL/.test(result.error.message)) this.counts.victims++;
    else assert.ok(kind.isRight(result, id), `${kind.name} gave ${JSON.stringify(reply)}`);
    assert.ok(this.counts.victims <= this.counts.kills, 'a kill ended more than one run');
    this.counts[kind.name] = (this.counts[kind.name] ?? 0) + 1;
  }

  #send(message) {
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  #receive(line) {
    const message = JSON.parse(line);
    const { id, method, params } = message;
    if (method === 'call' && params.fn === 'host.twice') {
      this.#send({ id, result: { value: params.input * 2 } });
    } else if (method === 'call') {
      this.#send({ method: 'cancel', params: { run: params.run } });
    } else if (!method) {
      this.#open.get(id)(message);
      this.#open.delete(id);
    }
  }
}

/** Throws at a wrong result or at any growth. A short soak cannot judge memory. */
export async function soak(scratch, { runs, isolation, judgesMemory, report }) {
  const session = new Soak(scratch, isolation);
  await session.openStore();
  let warm;
  for (let round = 1; round <= ROUNDS; round++) {
    const perRound = Math.ceil(runs / ROUNDS);
    await session.runMany(perRound);
    const held = await session.measure();
    report({ runs: round * perRound, ...held });
    assert.ok(held.processes <= POOL.max + MOST_ZYGOTES, 'processes have leaked');
    if (round === WARM_ROUND) warm = held;
    if (!warm) continue;
    // A leak stays, whereas the socket of a worker that was just killed goes at the next tidying.
    await eventually(
      async () => (await session.measure()).otherDescriptors <= warm.otherDescriptors,
      'the descriptors to be as few as before',
    );
    if (judgesMemory)
      assert.ok(held.memoryKib <= warm.memoryKib + MEMORY_SLACK_KIB, 'memory has grown');
  }
  session.child.stdin.end();
  assert.deepEqual(await session.exit, [0, null]);
  return session.counts;
}
