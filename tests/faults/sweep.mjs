// Runs a job again and again, each time with its fault one step later, until it meets none.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

import { program } from '../support/hutch.mjs';

const HANG_MS = 60_000;

const injected = (variable) => ({
  first: 1,
  launch: (scratch, args, step) =>
    scratch.start(args, { command: `${program}-faulty`, env: { [variable]: step } }),
  wasMet: (trial) => trial.stderr.includes('injected a fault'),
});

const limited = (resource, first, unit) => ({
  first,
  launch: (scratch, args, step) =>
    scratch.start([`--${resource}=${step * unit}`, program, ...args], { command: 'prlimit' }),
  wasMet: (trial, succeeded) => !succeeded,
});

export const faults = {
  allocation: injected('FAIL_ALLOCATION'),
  disk: injected('FILL_DISK'),
  // With fewer, the dynamic linker cannot open a library.
  descriptors: limited('nofile', 4, 1),
  fileSize: limited('fsize', 0, 4096),
};

/** One process of hutch, and the JSON lines that pass to and from it. */
export class Trial {
  stderr = '';
  /** What it wrote that was not a reply. */
  messages = [];
  /** Gives the result for a request from hutch. */
  onRequest = () => assert.fail('hutch made a request');
  /** May change a line on its way to hutch. */
  respell = (line) => line;
  #replies = new Map();
  #closed;
  #watchdog;

  constructor(child) {
    this.child = child;
    this.#closed = once(child, 'close');
    this.#watchdog = setTimeout(() => child.kill('SIGKILL'), HANG_MS).unref();
    child.stderr.on('data', (text) => (this.stderr += text));
    createInterface({ input: child.stdout }).on('line', (line) => this.#receive(line));
  }

  /** The reply, or `{}` if hutch exits instead. */
  ask(method, params) {
    const id = this.#replies.size + 1;
    this.#send({ id, method, params });
    const reply = new Promise((resolve) => this.#replies.set(id, resolve));
    return Promise.race([reply, this.#closed.then(() => ({}))]);
  }

  /** Ends its input, and gives its exit status. */
  async end() {
    this.child.stdin.end();
    const [status, signal] = await this.#closed;
    clearTimeout(this.#watchdog);
    assert.equal(signal, null, signal === 'SIGKILL' ? 'it hung' : `it died of ${signal}`);
    assert.doesNotMatch(this.stderr, /Sanitizer|runtime error/);
    assert.ok(!this.garbled, `it wrote a line that is not JSON: ${this.garbled}`);
    return status;
  }

  #send(message) {
    this.child.stdin.write(`${this.respell(JSON.stringify({ jsonrpc: '2.0', ...message }))}\n`);
  }

  #receive(line) {
    let message;
    try {
      message = JSON.parse(line);
    } catch {
      this.garbled = line || '(empty)';
      return;
    }
    const { id, method, params } = message;
    if (method && id !== undefined) this.#send({ id, result: this.onRequest(params) });
    else if (this.#replies.has(id)) this.#replies.get(id)(message);
    else this.messages.push(message);
  }
}

/**
 * `job(start, step)` calls `start(args)` once for its Trial. It throws at a wrong outcome, and
 * returns whether it got the right one rather than an error.
 */
export async function sweep(t, scratch, fault, job) {
  const failures = [];
  let errors = 0;
  for (let step = fault.first; ; step++) {
    let trial;
    const start = (args) => (trial = new Trial(fault.launch(scratch, args, step)));
    const succeeded = await job(start, step).catch(async (error) => {
      await trial.end().catch((cause) => (error = cause));
      failures.push(`step ${step}: ${error.message}\n${trial.stderr}`);
    });
    errors += !succeeded;
    if (fault.wasMet(trial, succeeded) && step < 5000 && failures.length < 100) continue;
    t.diagnostic(`${step - fault.first} steps, of which ${errors} gave an error`);
    assert.ok(!failures.length, failures.join('\n'));
    assert.ok(succeeded, `it fails without a fault: ${trial.stderr}`);
    assert.ok(errors, 'no fault had any effect');
    return;
  }
}
