// A `program` that is a whole command, as `docker run -i` or wsl.exe is on other systems.
import assert from 'node:assert/strict';
import path from 'node:path';
import test from 'node:test';
import { createSandbox } from 'hutch';
import { Scratch, childrenOf, eventually, program, root } from '../support/hutch.mjs';
import { openSandbox } from './support.mjs';

/** It copies stdin and stdout through pipes of its own, and starts hutch in another folder. */
const RELAY = `
  const [cwd, program, ...args] = process.argv.slice(1);
  const child = require('node:child_process').spawn(program, args, { cwd });
  process.stdin.pipe(child.stdin);
  child.stdout.pipe(process.stdout);
  child.on('close', (status) => process.exit(status));`;
const wrapped = (folder = '/') => [process.execPath, '-e', RELAY, '--', folder, program];

const everything = path.join(root, 'node_modules/.bin/mcp-server-everything');
const functions = { 'math.double': { call: (n) => n * 2, input: { type: 'number' } } };

test('runs, host functions and describe need only stdin and stdout', async (t) => {
  const mcpServers = { everything: { command: everything } };
  const sandbox = await openSandbox(t, { program: wrapped(), mcpServers });
  const direct = await openSandbox(t, { mcpServers });
  const code = 'return [await math.double(21), await everything.echo({ message: "hi" })]';
  for (const each of [sandbox, direct]) {
    assert.deepEqual((await each.run({ code, functions })).value, [42, 'Echo: hi']);
  }
  assert.match(sandbox.describe(functions), /echo\(/);
  await eventually(() => sandbox.describe(functions) === direct.describe(functions));
});

test("a config file's path is the wrapped program's to resolve", async (t) => {
  const scratch = new Scratch(t);
  scratch.write('there.json', { store: 'runs.db', caps: { timeoutMs: 50 } });
  const sandbox = await createSandbox({ program: wrapped(scratch.dir), configFile: 'there.json' });
  scratch.closeFirst(() => sandbox.dispose());
  const code = 'await new Promise((resolve) => setTimeout(resolve, 20000))';
  assert.equal((await sandbox.run({ code })).limit, 'timeout');
});

test('after the wrapper dies, describe still answers and the next run starts it again', async (t) => {
  const sandbox = await openSandbox(t, { program: wrapped() });
  const types = sandbox.describe(functions);
  const die = () => new Promise(() => process.kill(childrenOf(process.pid)[0], 'SIGKILL'));
  assert.equal((await sandbox.run({ code: 'await die()', functions: { die } })).limit, 'crash');
  assert.equal(sandbox.describe(functions), types);
  assert.equal((await sandbox.run({ code: 'return 1' })).value, 1);
});

test('a command that is malformed or fails is named', async () => {
  for (const [command, name, message] of [
    [[], 'InvalidConfig', /program must be/],
    [['docker', 1], 'InvalidConfig', /program must be/],
    [['no-such-wrapper', 'run'], 'SandboxUnavailable', /no-such-wrapper ENOENT/],
    [['false'], 'SandboxUnavailable', /status 1.*pass stdin and stdout/],
  ]) {
    await assert.rejects(createSandbox({ program: command }), { name, message });
  }
});

for (const platform of ['darwin', 'win32']) {
  test(`on ${platform} the error says to give a command, and a command works`, async (t) => {
    const script = `
      const { createSandbox } = await import('hutch');
      Object.defineProperty(process, 'platform', { value: '${platform}' });
      await createSandbox({ program: '/nonexistent' }).catch((error) => console.log(error.message));
      const sandbox = await createSandbox({ program: ${JSON.stringify(wrapped())} });
      console.log((await sandbox.run({ code: 'return 6 * 7' })).value);`;
    const args = ['--input-type=module', '-e', script];
    const { stdout } = await new Scratch(t).exec(args, { command: process.execPath, cwd: root });
    assert.match(
      stdout,
      /only on Linux.*'docker', 'run', '-i'.*'wsl\.exe'.*stdin and stdout\n42\n$/,
    );
  });
}
