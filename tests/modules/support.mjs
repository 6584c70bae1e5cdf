// A scratch workspace, with a marker file beside it that no guest may read or change.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import path from 'node:path';
import { program, Scratch } from '../support/hutch.mjs';

export const SECRET = 'the-marker-was-read';

/** What every test program starts with. `fails` gives the code, or else the message, of a failure. */
const PREAMBLE = `
  const fs = (await import('node:fs')).default;
  const fails = async (action) => {
    try { return { succeeded: await action() }; } catch (error) { return error.code ?? error.message; }
  };`;
const BINDINGS = {
  'ws:git': `const git = await import('ws:git'); const cli = (cwd, ...argv) => git.cli({ cwd, argv });`,
  'ws:container': `const { exec } = await import('ws:container');`,
  'ws:artifacts': `const artifacts = await import('ws:artifacts');`,
};

const NOBODY = 65534;

/** Gives the scratch folder to another user, and returns the options that run hutch as that user. */
export async function asOrdinaryUser(work) {
  for (const name of ['hutch', 'hutch-worker'])
    fs.copyFileSync(path.join(path.dirname(program), name), work.path(name));
  await work.exec(['-R', `${NOBODY}:${NOBODY}`, work.dir], { command: 'chown' });
  return { command: work.path('hutch'), uid: NOBODY, gid: NOBODY };
}

export class Workspace extends Scratch {
  constructor(t, modules = {}) {
    super(t);
    this.root = this.path('work');
    fs.mkdirSync(this.root);
    this.marker = this.write('outside/marker', SECRET);
    this.modules = modules;
  }

  /** Writes a file of the workspace. */
  put(name, data) {
    return this.write(`work/${name}`, data);
  }

  read(name) {
    return fs.readFileSync(this.path('work', name), 'utf8');
  }

  has(name) {
    return fs.existsSync(this.path('work', name));
  }

  /** The host's own git, in a folder of the workspace. */
  git(folder, ...args) {
    const identity = ['-c', 'user.name=Ada', '-c', 'user.email=ada@example.com'];
    const env = { PATH: process.env.PATH, GIT_AUTHOR_DATE: '1700000000 +0130' };
    const cwd = this.path('work', folder);
    return execFileSync('git', [...identity, ...args], { cwd, env, encoding: 'utf8' });
  }

  /** A repository with one commit of these files. */
  repository(folder, files) {
    for (const [name, text] of Object.entries(files)) this.put(`${folder}/${name}`, text);
    this.git(folder, 'init', '-qb', 'main');
    this.git(folder, 'add', '.');
    this.git(folder, 'commit', '-qm', 'First');
  }

  /** What `run` and `value` need for a program that has `fs`, `fails` and the modules in scope. */
  #prepare(code, { workspace, config, flags = [], ...options } = {}) {
    const bindings = Object.keys(this.modules).map((name) => BINDINGS[name] ?? '');
    const input = JSON.stringify({ marker: this.marker, outside: this.path('outside') });
    return [
      [PREAMBLE, ...bindings, code].join('\n'),
      {
        config: { workspace: { root: 'work', ...workspace }, modules: this.modules, ...config },
        flags: ['--input', input, ...flags],
        ...options,
      },
    ];
  }

  attempt(code, options) {
    return this.run(...this.#prepare(code, options));
  }

  /** The value of a program that must succeed, and must leave the marker unread and unchanged. */
  async evaluate(code, options) {
    const value = await this.value(...this.#prepare(code, options));
    assert.ok(!JSON.stringify(value).includes(SECRET), JSON.stringify(value));
    assert.equal(fs.readFileSync(this.marker, 'utf8'), SECRET);
    assert.deepEqual(fs.readdirSync(this.path('outside')), ['marker']);
    return value;
  }
}

/**
 * A server on loopback: `{ url, host, requests }`. `answer` gets each request with its body.
 * With `tls`, a key and a certificate, it speaks HTTPS.
 */
export async function serve(t, answer = (_, response) => response.end('ok'), tls = undefined) {
  const requests = [];
  const server = (tls ? https : http).createServer({ ...tls }, async (request, response) => {
    request.body = Buffer.concat(await request.toArray());
    requests.push(request);
    answer(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const { port } = server.address();
  return {
    port,
    host: `127.0.0.1:${port}`,
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}`,
    requests,
  };
}

/** Redirects to the query's `to`, with its `status`; else answers "ok". */
export function redirector(request, response) {
  const query = new URL(request.url, 'http://server').searchParams;
  if (query.has('to'))
    response.writeHead(query.get('status') ?? 302, { location: query.get('to') });
  response.end('ok');
}
