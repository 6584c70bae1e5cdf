// Both kinds of store behind one face, and a `hutch rpc` process that can be killed at any moment.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createInterface } from 'node:readline';
import { after } from 'node:test';
import { promisify } from 'node:util';

import { Scratch, eventually } from '../support/hutch.mjs';
import { Postgres } from '../support/postgres.mjs';

export const kinds = ['sqlite', 'postgres'];

let server;
after(async () => (await server)?.remove());
/** One for the whole test file, started on first use. */
export const postgres = () => (server ??= Postgres.create());

/** A new, empty store, and the means to use it. `settings` go into the config's `store`. */
export async function openStore(t, kind, settings = {}) {
  const hosts = [];
  t.after(() => Promise.all(hosts.map((host) => host.stop())));
  const scratch = new Scratch(t);
  const isFile = kind === 'sqlite';
  const location = isFile ? scratch.path('runs.db') : await (await postgres()).newDatabase();
  const config = scratch.write('store.json', { store: { location, ...settings } });
  const sqlite = async (text) => {
    const args = ['-bail', '-cmd', '.timeout 10000', location, text];
    return (await promisify(execFile)('sqlite3', args)).stdout.trim();
  };
  const isAtRest = async () => {
    if (isFile)
      return promisify(execFile)('sqlite3', [location, 'BEGIN IMMEDIATE']).catch(() => false);
    const busy =
      "SELECT 1 FROM pg_stat_activity WHERE application_name = 'hutch' AND state <> 'idle'";
    return !(await (await postgres()).sql(location, busy));
  };
  const hutch = (command, ...args) => scratch.exec([command, '--config', config, ...args]);
  return {
    scratch,
    location,
    hutch,
    sql: isFile ? sqlite : async (text) => (await postgres()).sql(location, text),
    show: async (id) => JSON.parse((await hutch('show', '--json', id)).stdout),
    runs: async (...args) => JSON.parse((await hutch('runs', '--json', ...args)).stdout),
    /** Stops a host until SIGCONT, between two of its transactions. */
    async freeze({ child }) {
      const threads = `/proc/${child.pid}/task`;
      const isStopped = (id) => /\) T/.test(fs.readFileSync(`${threads}/${id}/stat`, 'utf8'));
      await eventually(async () => {
        child.kill('SIGSTOP');
        await eventually(() => fs.readdirSync(threads).every(isStopped));
        return (await isAtRest()) || void child.kill('SIGCONT');
      });
    },
    start(shop, file = config, options = {}) {
      hosts.push(new Host(scratch.start(['rpc', '--config', file], options), shop));
      return hosts.at(-1);
    },
  };
}

/** Functions that note each call. `list` reads, `note` is durable, and `pay` needs approval. */
export class Shop {
  functions = [
    { name: 'shop.list' },
    { name: 'shop.note', durable: true },
    { name: 'shop.pay', approval: true },
  ];
  calls = [];
  /** May be replaced, to answer late or never. */
  answer = (fn, input) => (fn === 'shop.list' ? [1, 2, 3] : { done: input });

  inputsOf(name) {
    return this.calls.filter(({ fn }) => fn === `shop.${name}`).map(({ input }) => input);
  }

  /** Holds that function's next call. Gives its params, and `release` to answer it with. */
  hang(name) {
    const before = this.answer;
    return new Promise((arrived) => {
      this.answer = (fn, input, params) => {
        if (fn !== `shop.${name}`) return before(fn, input, params);
        this.answer = before;
        return new Promise((release) => arrived({ ...params, release }));
      };
    });
  }
}

export class Host {
  #shop;
  #open = new Map();
  #lastId = 0;
  /** Hears each message from hutch, before it is acted on. */
  onMessage = () => {};

  constructor(child, shop) {
    this.child = child;
    this.#shop = shop;
    child.stderr.resume();
    const lines = createInterface({ input: child.stdout });
    lines.on('line', (line) => this.#receive(line));
    this.gone = Promise.all([once(lines, 'close'), once(child, 'exit')]);
  }

  send(message) {
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  run(code, params) {
    return this.#ask('run', { code, approval: 'later', ...params });
  }

  resume(runId, params) {
    return this.#ask('resume', { runId, ...params });
  }

  /** Resolves once all that it wrote has been read. */
  kill() {
    this.child.kill('SIGKILL');
    return this.gone;
  }

  /** Unless it was killed it must end well, which under the sanitizers means with no leak. */
  async stop() {
    this.child.stdin.end();
    await this.gone;
    if (!this.child.killed) assert.equal(this.child.exitCode, 0);
  }

  #ask(method, params) {
    const id = ++this.#lastId;
    this.send({ id, method, params: { functions: this.#shop.functions, ...params } });
    const reply = new Promise((resolve, reject) => this.#open.set(id, { resolve, reject }));
    return Promise.race([reply, this.gone.then(() => Promise.reject(new Error('hutch is gone')))]);
  }

  async #receive(line) {
    const message = JSON.parse(line);
    const { id, method, params, result, error } = message;
    if (method === 'call') this.#shop.calls.push(params);
    this.onMessage(message);
    if (method === 'call') {
      const value = await this.#shop.answer(params.fn, params.input, params);
      this.send(
        value instanceof Error
          ? { id, error: { code: 1, message: value.message } }
          : { id, result: { value } },
      );
    } else if (!method) {
      const request = this.#open.get(id);
      if (error) request.reject(Object.assign(new Error(error.message), { code: error.code }));
      else request.resolve(result);
    }
  }
}

export const idsOf = (result) => result.pending.map(({ callId }) => callId);
export const MISSING = -32002;
export const CONFLICT = -32003;
