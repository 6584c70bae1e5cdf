import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createExecTool } from 'hutch';
import { openSandbox } from '../sdk/support.mjs';
import { eventually } from '../support/hutch.mjs';
import { Workspace } from './support.mjs';

const argumentsOf = (tool) => Object.keys(tool.inputSchema.properties);

test('the exec tool', async (t) => {
  const work = new Workspace(t);
  const sandbox = await openSandbox(t, {
    workspace: { root: work.root },
    modules: { 'ws:container': {} },
  });
  const js = { kind: 'javascript', functions: { 'math.double': (n) => n * 2 } };
  const sh = { kind: 'shell', description: 'Has the compilers.' };

  await t.test('with JavaScript alone, takes input and drops a backend', async () => {
    const tool = await createExecTool({ sandbox, backends: { js } });
    assert.deepEqual(argumentsOf(tool), ['command', 'input']);
    assert.match(tool.description, /^Runs code[^]*double[^]*node:fs/);
    const command = `console.log('out'); console.warn('err'); return math.double(input.n)`;
    assert.deepEqual(await tool.execute({ command, input: '{"n":21}', backend: 'sh' }), {
      command,
      cwd: null,
      backend: 'js',
      exitCode: 0,
      stdout: 'out\n',
      stderr: 'err\n',
      result: 42,
    });
    const { exitCode, stderr } = await tool.execute({ command: `throw new Error('no')` });
    assert.equal(exitCode, 1);
    assert.match(stderr, /Error: no/);
  });

  await t.test('names the work that a program left unfinished', async () => {
    const tool = await createExecTool({ sandbox, backends: { js } });
    const command = `setTimeout(() => math.double(1), 50_000); return 'saved'`;
    const { result, stderr } = await tool.execute({ command });
    assert.equal(result, 'saved');
    assert.match(stderr, /Dropped when the run ended: .*timer/);
  });

  await t.test('with a shell alone, takes no input, and keeps the end of long output', async () => {
    const tool = await createExecTool({ sandbox, backends: { sh }, maxLines: 2, maxBytes: 8 });
    assert.deepEqual(argumentsOf(tool), ['command', 'cwd', 'env']);
    assert.match(tool.description, /shell command[^]*Has the compilers\..*without network/);
    const { stdout, stderr, exitCode } = await tool.execute({
      command: 'seq $N; printf €€€€ >&2; exit 4',
      env: { N: '5000' },
    });
    assert.deepEqual(
      [stdout, exitCode],
      ['5000\n[Showing lines 5000-5000 of 5000. The rest was not kept.]', 4],
    );
    assert.match(stderr, /^€€\n\[/);
    assert.match((await tool.execute({ command: 'true', input: {} })).error, /takes no input/);
  });

  await t.test('with its own backends, takes JavaScript as the default', async () => {
    const tool = await createExecTool({ sandbox });
    assert.equal((await tool.execute({ command: 'return 1' })).result, 1);
    assert.equal((await tool.execute({ command: 'echo hi', backend: 'shell' })).stdout, 'hi\n');
  });

  await t.test('with several, needs a default and names the one that ran', async () => {
    for (const options of [
      { backends: {} },
      { backends: { js, sh } },
      { backends: { js }, defaultBackend: 'sh' },
    ]) {
      await assert.rejects(createExecTool({ sandbox, ...options }), { name: 'InvalidConfig' });
    }
    const tool = await createExecTool({ sandbox, backends: { js, sh }, defaultBackend: 'js' });
    assert.deepEqual(tool.inputSchema.properties.backend.enum, ['js', 'sh']);
    assert.equal((await tool.execute({ command: 'return 1' })).backend, 'js');
    assert.match((await tool.execute({ command: '', backend: 'py' })).error, /one of js, sh/);

    const stopper = new AbortController();
    const running = tool.execute(
      { command: 'touch began; sleep 600', backend: 'sh' },
      { abortSignal: stopper.signal },
    );
    await eventually(() => work.has('began'));
    stopper.abort();
    const { backend, exitCode } = await running;
    assert.deepEqual([backend, exitCode], ['sh', 130]);
  });
});

test('a shell backend needs the container', async (t) => {
  const sandbox = await openSandbox(t);
  await assert.rejects(
    createExecTool({ sandbox, backends: { sh: { kind: 'shell' } } }),
    /ws:container/,
  );
  assert.deepEqual(argumentsOf(await createExecTool({ sandbox })), ['command', 'input']);
});
