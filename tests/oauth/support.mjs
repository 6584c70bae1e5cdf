// A user at a terminal, with one remote server called `s`.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

import { Scratch } from '../support/hutch.mjs';
import { caught } from '../upstream/support.mjs';

export class User extends Scratch {
  constructor(t, entry, config) {
    super(t);
    this.servers = { s: entry };
    this.env.HUTCH_CONFIG = this.write('hutch.json', { mcpServers: this.servers, ...config });
  }

  /** What the expression gives, or else the name and message of what it throws. */
  call(expression) {
    return this.value(`return ${caught(expression)}`);
  }

  /** Starts `hutch login`. `link` is undefined if it fails first; `ended` is `{ status, stderr }`. */
  async login({ flags = ['--no-browser'], env } = {}) {
    const child = this.start(['login', 's', ...flags], { env });
    const login = { child, stderr: '' };
    child.stderr.on('data', (bytes) => (login.stderr += bytes));
    login.ended = once(child, 'close').then(([status]) => ({ status, stderr: login.stderr }));
    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    login.link = (await lines.next()).value;
    return login;
  }

  /** A whole sign-in, without a real browser. */
  async signIn() {
    const { link, ended } = await this.login();
    await fetch(await choose(link, 'Allow'));
    const { status, stderr } = await ended;
    assert.equal(status, 0, stderr);
    return new URL(link).searchParams;
  }
}

/** Where a choice on the consent page leads. */
export async function choose(link, choice) {
  const page = await (await fetch(link)).text();
  return new RegExp(`href="([^"]*)">${choice}`).exec(page)?.[1] ?? assert.fail(page);
}
