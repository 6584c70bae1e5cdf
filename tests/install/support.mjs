// An ordinary user's machine: a scratch home, from which the checkout cannot be reached.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { buildSync } from 'esbuild';
import { Scratch, program, root } from '../support/hutch.mjs';

export const build = path.dirname(program);

const AS_NOBODY = ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'];
const asUser = process.getuid() === 0 ? AS_NOBODY : [];

function userCanReach(file) {
  const [command, ...args] = [...asUser, 'test', '-x', file];
  return spawnSync(command, args).status === 0;
}

/** Runs a script as whoever runs the tests, and gives its output. */
export async function shell(scratch, script, options) {
  const { status, stdout, stderr } = await scratch.exec(['-ec', script], {
    command: 'sh',
    ...options,
  });
  assert.equal(status, 0, `${script}\n${stdout}${stderr}`);
  return stdout;
}

export class Machine {
  #wrapper;
  #env;

  constructor(t) {
    const scratch = (this.scratch = new Scratch(t));
    fs.chmodSync(scratch.dir, 0o755);
    fs.mkdirSync(scratch.path('bin'));
    this.home = scratch.path('home');
    this.#env = [`HOME=${this.home}`, `PATH=${scratch.path('bin')}:/usr/local/bin:/usr/bin:/bin`];
    this.#wrapper = [...asUser, ...this.#hideCheckout()];
    this.#addNode();
    this.#addJob();
    this.handOver();
  }

  #hideCheckout() {
    if (!userCanReach(root)) return [];
    // It may hold the only recent Node.
    const node = path.join(root, '.deps/node');
    return ['bwrap', '--dev-bind', '/', '/', '--die-with-parent']
      .concat('--tmpfs', root)
      .concat('--ro-bind-try', node, node);
  }

  #addNode() {
    const add = userCanReach(process.execPath) ? fs.symlinkSync : fs.copyFileSync;
    add(process.execPath, this.scratch.path('bin/node'));
  }

  /** The reference filesystem server, as one file, with the data and a config for it. */
  #addJob() {
    buildSync({
      entryPoints: [`${root}/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js`],
      outfile: `${this.home}/server/dist/index.mjs`,
      bundle: true,
      platform: 'node',
      format: 'esm',
    });
    fs.cpSync(`${root}/examples/files/data`, `${this.home}/data`, { recursive: true });
    const files = { command: 'node', args: ['server/dist/index.mjs', 'data'] };
    this.scratch.write('home/hutch.json', { mcpServers: { files } });
  }

  /** Gives the user what has been put in their home. */
  handOver() {
    if (asUser.length > 0)
      assert.equal(spawnSync('chown', ['-R', '65534:65534', this.home]).status, 0);
  }

  #line(...words) {
    const [command, ...args] = [...this.#wrapper, 'env', '-i', ...this.#env, ...words];
    return { command, args, cwd: this.home };
  }

  /** Runs a script as the user: `{ status, stdout, stderr }`. */
  attempt(script) {
    const { args, ...options } = this.#line('sh', '-ec', script);
    return this.scratch.exec(args, options);
  }

  /** The output of a script that must succeed. */
  async sh(script) {
    const { status, stdout, stderr } = await this.attempt(script);
    assert.equal(status, 0, `${script}\n${stdout}${stderr}`);
    return stdout;
  }

  /** The main job: a real MCP client has the gateway add up files that the real server reads. */
  async checkGateway(hutch) {
    const client = new Client({ name: 'install-test', version: '1' });
    await client.connect(
      new StdioClientTransport(this.#line(hutch, 'mcp', '--config', 'hutch.json')),
    );
    const call = async (name, input) => {
      const { content, isError } = await client.callTool({ name, arguments: input });
      assert.ok(!isError, content[0].text);
      return content[0].text;
    };
    try {
      const code = fs.readFileSync(`${root}/examples/files/report.js`, 'utf8');
      assert.deepEqual(JSON.parse(await call('execute', { code })), totalsByRegion());
      assert.match(await call('search', { query: 'read a text file' }), /read_text_file/);
    } finally {
      await client.close();
    }
  }

  /** Builds the installed C example against the installed library, and runs it. */
  async checkLibrary(prefix) {
    const output = await this.sh(`
      export PKG_CONFIG_PATH=$(echo ${prefix}/lib*/pkgconfig)
      cc ${prefix}/share/doc/hutch/examples/c/orders.c $(pkg-config --cflags --libs hutch) -o orders
      LD_LIBRARY_PATH=$(pkg-config --variable=libdir hutch) ./orders`);
    assert.match(output, /^\{"total":1550\}$/m);
  }
}

function totalsByRegion() {
  const folder = `${root}/examples/files/data`;
  const totals = {};
  for (const name of fs.readdirSync(folder).sort()) {
    const [, ...rows] = fs.readFileSync(`${folder}/${name}`, 'utf8').trim().split('\n');
    for (const [region, , amount] of rows.map((row) => row.split(','))) {
      totals[region] = (totals[region] ?? 0) + Number(amount);
    }
  }
  return totals;
}
