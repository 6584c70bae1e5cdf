import assert from 'node:assert/strict';
import { once } from 'node:events';
import path from 'node:path';
import { test } from 'node:test';
import { root, Scratch } from '../support/hutch.mjs';

test('the demo adds up files from the real filesystem server', async (t) => {
  const example = (name) => path.join(root, 'examples/files', name);
  const { status, stdout } = await new Scratch(t).exec([
    'run',
    '--config',
    example('hutch.json'),
    example('report.js'),
  ]);
  assert.deepEqual([status, JSON.parse(stdout)], [0, { north: 375, south: 170, west: 175 }]);
});

test('code comes from a file, stdin or -e; the value goes to stdout and logs to stderr', async (t) => {
  const scratch = new Scratch(t);
  const code = 'console.log("hello"); return { n: input.n * 7 }';
  for (const source of [[scratch.write('job.js', code)], ['-'], [], ['-e', code]]) {
    const outcome = await scratch.exec(['run', '--input', '{"n": 6}', ...source], { stdin: code });
    assert.deepEqual(outcome, { status: 0, stdout: '{"n":42}\n', stderr: 'hello\n' });
  }
  assert.equal((await scratch.exec(['run', '-e', 'return "as it is"'])).stdout, 'as it is\n');
});

test('the exit status tells how it ended, and stderr why', async (t) => {
  const scratch = new Scratch(t);
  const cases = [
    [['run', '-e', '\nthrow new RangeError("too far")'], 1, /^RangeError: too far\n +at line 2/],
    [['run', '--busy-ms', '50', '-e', 'for (;;);'], 3, /50 ms \(busyMs\)/],
    [
      ['run', '--max-input-bytes', '10', scratch.write('big.js', ' '.repeat(1e6))],
      3,
      /maxInputBytes/,
    ],
    [['run', 'missing.js'], 2, /missing\.js: No such file/],
    [['run', '--input', '{', '-e', '1'], 2, /input: invalid JSON/],
    [['run', '--timeout-ms', 'soon', '-e', '1'], 2, /--timeout-ms must be a whole number/],
    [['run', '--approve', 'maybe', '-e', '1'], 2, /ask, all, none or later/],
    [['run', '--config', 'missing.json', '-e', '1'], 2, /missing\.json/],
    [['run', '--colour'], 2, /no flag --colour/],
    [['run', '--json=yes'], 2, /--json takes no value/],
    [['help', 'walk'], 2, /no command walk/],
    [['run', '--input'], 2, /--input needs a value/],
    [['run', 'a.js', 'b.js'], 2, /unexpected argument b\.js/],
    [['walk'], 2, /no command walk/],
  ];
  for (const [args, wanted, message] of cases) {
    const { status, stdout, stderr } = await scratch.exec(args);
    assert.deepEqual([status, stdout], [wanted, ''], args.join(' '));
    assert.match(stderr, message);
  }
});

test('SIGINT aborts the run', async (t) => {
  const child = new Scratch(t).start(['run', '-e', 'console.log("started"); for (;;);']);
  await once(child.stderr, 'data');
  child.kill('SIGINT');
  assert.deepEqual(await once(child, 'exit'), [130, null]);
});

test('every command that --help lists has help of its own', async (t) => {
  const scratch = new Scratch(t);
  const commands = [...(await scratch.exec(['--help'])).stdout.matchAll(/^ {2}(\w+) /gm)].map(
    (match) => match[1],
  );
  assert.ok(commands.includes('run') && commands.includes('mcp'));
  for (const command of commands) {
    assert.match(
      (await scratch.exec([command, '--help'])).stdout,
      new RegExp(`^Usage: hutch ${command} `),
    );
  }
  assert.match((await scratch.exec(['help', 'run'])).stdout, /^Usage: hutch run /);
  assert.match((await scratch.exec(['--version'])).stdout, /^hutch \d+\.\d+\.\d+\n$/);
});
