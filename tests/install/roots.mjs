// Other systems than this one, as folders in which commands run as they would in a container.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Scratch, root } from '../support/hutch.mjs';
import { Machine, NOBODY } from './support.mjs';

assert.equal(process.getuid(), 0, 'these tests make and enter other roots, and so need root');

export const SUITES = { 'Debian 12': 'bookworm', 'Debian 13': 'trixie' };

const output = (command, ...args) => execFileSync(command, args, { encoding: 'utf8' }).trim();

/** Makes a minimal Debian in `folder`, which reaches the archive as this machine does. */
export async function makeDebian(scratch, suite, folder, ...flags) {
  const mirror = output(`${root}/scripts/debian.sh`, 'mirror');
  const settings = output('apt-config', 'dump', '--no-empty', 'Acquire')
    .split('\n')
    .filter((line) => /^Acquire::(Check-|https?::Proxy)/.test(line))
    .map((line) => `--aptopt=${line}`);
  const args = ['--quiet', '--variant=apt', ...settings, ...flags, suite, folder, mirror];
  const { status, stderr } = await scratch.exec(args, { command: 'mmdebstrap' });
  assert.equal(status, 0, stderr);
}

/** An ordinary user's home in another root. The root is empty until something is put in `system`. */
export class RootMachine extends Machine {
  user = NOBODY;

  constructor(t) {
    super(t);
    this.system = new Scratch(t).path('root');
    fs.mkdirSync(this.system);
  }

  /** Writes a file of the system, by its absolute path there. */
  writeSystemFile(name, data) {
    const file = path.join(this.system, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, data);
  }

  wrapper() {
    const enter = [`${root}/tests/install/enter.sh`, this.system, String(this.user)];
    const namespaces = ['unshare', '--mount', '--pid', '--fork', '--kill-child'];
    return [...namespaces, ...enter, this.scratch.dir, this.home];
  }

  async shAsRoot(script) {
    const { user } = this;
    this.user = 0;
    try {
      return await this.sh(
        `export PATH=$PATH:/usr/sbin:/sbin DEBIAN_FRONTEND=noninteractive; ${script}`,
      );
    } finally {
      this.user = user;
    }
  }
}
