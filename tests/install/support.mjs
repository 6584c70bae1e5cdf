// An ordinary user's machine: a scratch home, from which the checkout cannot be reached.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { buildSync } from 'esbuild';
import { Scratch, program, root } from '../support/hutch.mjs';
import { checkMainJob } from './job.mjs';

export const build = path.dirname(program);

export const NOBODY = 65534;
const isRoot = process.getuid() === 0;
const asUser = isRoot
  ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups']
  : [];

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

/** Puts the main job in a folder: the reference filesystem server as one file, its data and a config. */
export function addJob(home) {
  buildSync({
    entryPoints: [`${root}/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js`],
    outfile: `${home}/server/dist/index.mjs`,
    bundle: true,
    platform: 'node',
    format: 'esm',
  });
  fs.cpSync(`${root}/examples/files/data`, `${home}/data`, { recursive: true });
  fs.cpSync(`${root}/examples/files/report.js`, `${home}/report.js`);
  const files = { command: 'node', args: ['server/dist/index.mjs', 'data'] };
  fs.writeFileSync(`${home}/hutch.json`, JSON.stringify({ mcpServers: { files } }));
}

/** A user's home on this system. roots.mjs has a subclass for other systems. */
export class Machine {
  constructor(t) {
    const scratch = (this.scratch = new Scratch(t));
    fs.chmodSync(scratch.dir, 0o755);
    fs.mkdirSync(scratch.path('bin'));
    this.home = scratch.path('home');
    this.env = { HOME: this.home, PATH: `${scratch.path('bin')}:/usr/local/bin:/usr/bin:/bin` };
    addJob(this.home);
    this.handOver();
  }

  /** Puts the Node that runs the tests, and its npm, on the user's PATH. */
  addNode() {
    const add = (from, name) => {
      const copy = this.scratch.path(name);
      if (userCanReach(from) && !from.startsWith(root)) return from;
      execFileSync('cp', ['-r', from, copy]);
      return copy;
    };
    const isOwn = process.execPath.startsWith(path.join(root, '.deps'));
    const node = isOwn
      ? `${add(path.join(root, '.deps/node'), 'node')}/bin/node`
      : add(process.execPath, 'node');
    const npmCli = fs.realpathSync(execFileSync('which', ['npm'], { encoding: 'utf8' }).trim());
    const npm = add(path.join(npmCli, '../..'), 'npm');
    const links = { node, npm: `${npm}/bin/npm-cli.js`, npx: `${npm}/bin/npx-cli.js` };
    for (const [name, file] of Object.entries(links)) {
      fs.symlinkSync(file, this.scratch.path('bin', name));
    }
  }

  /** Gives the user what has been put in their home. */
  handOver() {
    if (isRoot) execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, this.home]);
  }

  /** What goes before a command, to run it as the user. */
  wrapper() {
    const hiding = ['bwrap', '--dev-bind', '/', '/', '--die-with-parent', '--tmpfs', root];
    return [...asUser, ...(userCanReach(root) ? hiding : [])];
  }

  /** How to start a command as the user: `{ command, args, cwd }`. */
  launch(...words) {
    const settings = Object.entries(this.env).map((setting) => setting.join('='));
    return {
      command: 'env',
      args: ['-i', ...settings, ...this.wrapper(), ...words],
      cwd: this.home,
    };
  }

  /** Runs a command as the user: `{ status, stdout, stderr }`. */
  exec(...words) {
    const { args, ...options } = this.launch(...words);
    return this.scratch.exec(args, options);
  }

  /** The output of a command that must succeed. */
  async output(...words) {
    const { status, stdout, stderr } = await this.exec(...words);
    assert.equal(status, 0, `${words.join(' ')}\n${stdout}${stderr}`);
    return stdout;
  }

  sh(script) {
    return this.output('sh', '-ec', script);
  }

  checkGateway(...hutch) {
    return checkMainJob(this.launch(...hutch, 'mcp', '--config', 'hutch.json'), this.home);
  }

  /** Installs the npm package into a new project, and has the SDK use the main job's server. */
  async checkNpmProject() {
    this.scratch.write('home/project/package.json', { type: 'module' });
    this.scratch.write('home/project/main.js', APPLICATION);
    this.handOver();
    await this.sh('cd project; npm install --no-audit hutch');
    assert.equal(await this.sh('cd project; node main.js'), '6\n');
    await this.checkGateway(`${this.home}/project/node_modules/.bin/hutch`);
  }

  /** Builds the installed C example against the installed library, and runs it. */
  async checkLibrary(prefix) {
    const output = await this.sh(`
      export PKG_CONFIG_PATH=${prefix}/lib/pkgconfig
      cc ${prefix}/share/doc/hutch/examples/c/orders.c $(pkg-config --cflags --libs hutch) -o orders
      LD_LIBRARY_PATH=$(pkg-config --variable=libdir hutch) ./orders`);
    assert.match(output, /^\{"total":1550\}$/m);
  }
}

const APPLICATION = `
  import { createSandbox, defineFunctions } from 'hutch';
  async function main() {
    const sandbox = await createSandbox({ configFile: '../hutch.json' });
    const functions = defineFunctions({ 'math.double': (n) => n * 2 });
    const code = 'math.double((await files.list_directory({ path: "." })).content.split("\\\\n").length)';
    console.log((await sandbox.run({ code, functions })).value);
    await sandbox.dispose();
  }
  main();`;
