// Starts the built program as a user would, in a scratch home that goes when the test ends.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const program = process.env.HUTCH_BIN ?? path.join(root, 'build/hutch');
/** The Python that has the package's dependencies, but not the package. */
export const python = path.join(root, '.deps/python/bin/python');

/** The path of a program built from tests/programs/. */
export const testProgram = (name) => path.join(path.dirname(program), 'tests', name);

export const isSanitized = () =>
  fs
    .readFileSync(path.join(path.dirname(program), 'CMakeCache.txt'), 'utf8')
    .includes('HUTCH_SANITIZE:BOOL=ON');

export class Scratch {
  #children = [];
  #closers = [];
  #runsGoing = 0;

  /** @param t the node:test context, whose end removes the folder and the processes. */
  constructor(t) {
    this.dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'hutch-test-')));
    this.env = {
      ...process.env,
      XDG_CONFIG_HOME: this.path('config'),
      XDG_STATE_HOME: this.path('state'),
      XDG_CACHE_HOME: this.path('cache'),
    };
    delete this.env.HUTCH_CONFIG;
    t.after(() => this.#remove());
  }

  path(...parts) {
    return path.join(this.dir, ...parts);
  }

  /**
   * Writes text, bytes, or anything else as JSON. Returns the file's path. A process that is
   * reading the file meanwhile gets the old content or the new, never a part.
   */
  write(name, data) {
    const file = this.path(name);
    const raw = typeof data === 'string' || data instanceof Uint8Array;
    fs.mkdirSync(path.dirname(file), { recursive: true });
    const draft = this.path('.draft');
    fs.writeFileSync(draft, raw ? data : JSON.stringify(data));
    fs.renameSync(draft, file);
    return file;
  }

  /** Starts hutch, or `options.command`. `options.env` adds to the environment. */
  start(args, { command = program, env, ...options } = {}) {
    const child = spawn(command, args, { cwd: this.dir, env: { ...this.env, ...env }, ...options });
    child.stdin?.on('error', () => {});
    this.#children.push(child);
    return child;
  }

  /** Runs it to its end: `{ status, stdout, stderr }`. */
  async exec(args, { stdin = '', ...options } = {}) {
    const child = this.start(args, options);
    child.stdin.end(stdin);
    const text = async (stream) => Buffer.concat(await stream.toArray()).toString();
    const [[status], stdout, stderr] = await Promise.all([
      once(child, 'close'),
      text(child.stdout),
      text(child.stderr),
    ]);
    return { status, stdout, stderr };
  }

  /**
   * The run result of `hutch run`. `config` is an object, which is saved as hutch.json; under a
   * name of its own if another run is going, since that one may not have read the file yet.
   */
  async run(code, { config, flags = [], ...options } = {}) {
    const name = this.#runsGoing++ ? `hutch-${randomUUID()}.json` : 'hutch.json';
    const configFlags = config ? ['--config', this.write(name, config)] : [];
    const args = ['run', '--json', ...configFlags, ...flags, '-'];
    const { stdout, stderr } = await this.exec(args, { stdin: code, ...options });
    this.#runsGoing--;
    assert.ok(stdout, `no run result: ${stderr}`);
    return JSON.parse(stdout);
  }

  /** The value of a run that must succeed. */
  async value(code, options) {
    const result = await this.run(code, options);
    assert.equal(result.status, 'ok', JSON.stringify(result.error));
    return result.value;
  }

  /** For what writes to the folder, and is no child: a hook of its own would come too late. */
  closeFirst(close) {
    this.#closers.push(close);
  }

  async #remove() {
    await Promise.allSettled(this.#closers.map((close) => close()));
    const running = this.#children.filter((c) => c.pid && c.exitCode === null && !c.signalCode);
    await Promise.all(running.map((child) => child.kill('SIGKILL') && once(child, 'exit')));
    // A process that is dying may add a last file. If this hook threw, the later ones would not run.
    const isGone = () =>
      fs.promises.rm(this.dir, { recursive: true, force: true }).then(
        () => true,
        () => false,
      );
    await eventually(isGone, `${this.dir} to be removed`);
  }
}

/** Polls until `check` gives something truthy, and returns that. */
export async function eventually(check, what = String(check)) {
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(10)) {
    const found = await check();
    if (found) return found;
  }
  assert.fail(`gave up waiting for ${what}`);
}

/** A file of /proc/PID, which is empty once the process is gone. */
export function readProc(pid, file) {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** The ids of a process's children, zombies included. */
export function childrenOf(pid) {
  const parentOf = (id) => Number(/\) \S (\d+)/.exec(readProc(id, 'stat'))?.[1]);
  return fs
    .readdirSync('/proc')
    .map(Number)
    .filter((id) => id && parentOf(id) === pid);
}
