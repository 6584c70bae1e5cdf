// hutch add, hutch remove and hutch init --merge.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { program, Scratch } from '../support/hutch.mjs';
import { reporter, reportOf } from './support.mjs';

const OWN = 'config/hutch/config.json';
const MINE = `// mine
{
\t"mcpServers": {
\t\t/* first */
\t\t"a": { "command": "x" } // why, a
\t},
\t"approval": { "deny": ["a.drop"] }, // rules
}
`;

async function succeed(scratch, ...args) {
  const { status, stderr } = await scratch.exec(args);
  assert.equal(status, 0, stderr);
}

test('a server that is added runs, from any folder', async (t) => {
  const scratch = new Scratch(t);
  const { command, args } = reporter();
  const script = path.relative(scratch.dir, args[0]);
  await succeed(scratch, 'add', 's', '-e', 'K=a=b,c', '--cwd', '/', '--', command, args[0]);
  const first = await reportOf(scratch, scratch.path(OWN));
  assert.deepEqual([first.env.K, first.cwd], ['a=b,c', '/']);
  assert.equal(fs.statSync(scratch.path(OWN)).mode & 0o777, 0o600);

  await succeed(scratch, 'add', 's', '--force', '--', command, script, '--flag', 'config');
  const second = await reportOf(scratch, scratch.path(OWN), { cwd: '/' });
  assert.deepEqual([second.args, second.cwd, second.env.K], [['--flag', 'config'], '/', undefined]);
});

test('comments, layout, line endings, mode and links are kept', async (t) => {
  const scratch = new Scratch(t);
  const crlf = (text) => text.replaceAll('\n', '\r\n');
  const file = scratch.write('dotfiles/hutch.json', crlf(MINE));
  fs.chmodSync(file, 0o640);
  fs.symlinkSync(file, scratch.path('link.json'));
  const config = ['--config', 'link.json'];

  await succeed(scratch, 'add', 'b"', 'https://h/mcp', '-H', 'X-Key: ${KEY}', ...config);
  const added = `}, // why, a
\t\t"b\\"": {
\t\t\t"url": "https://h/mcp",
\t\t\t"headers": {
\t\t\t\t"X-Key": "\${KEY}"
\t\t\t}
\t\t}`;
  assert.equal(fs.readFileSync(file, 'utf8'), crlf(MINE.replace('} // why, a', () => added)));
  await succeed(scratch, 'remove', 'b"', ...config);
  assert.equal(fs.readFileSync(file, 'utf8'), crlf(MINE));
  assert.equal(fs.statSync(file).mode & 0o777, 0o640);
});

test(
  "a file whose group is not the user's keeps its mode, without the group's rights",
  { skip: process.getuid() !== 0 && 'only root can act as another user' },
  async (t) => {
    const NOBODY = 65534;
    const scratch = new Scratch(t);
    const file = scratch.write('hutch.json', MINE);
    const command = scratch.path('hutch');
    fs.copyFileSync(program, command);
    for (const each of [scratch.dir, file]) fs.chownSync(each, NOBODY, 0);
    fs.chmodSync(file, 0o644);
    const args = ['add', 'b', 'https://h/mcp', '--config', file];
    const { status, stderr } = await scratch.exec(args, { command, uid: NOBODY, gid: NOBODY });
    assert.equal(status, 0, stderr);
    assert.equal(fs.statSync(file).mode & 0o777, 0o604);
  },
);

test("a client's file is edited in its own dialect", async (t) => {
  const scratch = new Scratch(t);
  const cases = [
    [{ mcp: { a: { url: 'http://h' } } }, { mcp: { b: { type: 'local', command: ['x', 'y'] } } }],
    [{ a: { url: 'http://h' } }, { b: { command: 'x', args: ['y'] } }],
    [
      { servers: { a: {} }, mcpServers: { a: {} } },
      { servers: {}, mcpServers: { b: { command: 'x', args: ['y'] } } },
    ],
  ];
  for (const [before, after] of cases) {
    const file = scratch.write('client.json', before);
    await succeed(scratch, 'add', '--config', file, 'b', 'x', 'y');
    await succeed(scratch, 'remove', '--config', file, 'a');
    assert.deepEqual(JSON.parse(fs.readFileSync(file)), after);
  }
});

test('a change that is refused leaves the file alone', async (t) => {
  const scratch = new Scratch(t);
  const file = scratch.write(OWN, MINE);
  const other = scratch.write('other.json', {
    mcpServers: { b: { command: 'x' }, a: { command: 'y' } },
  });
  const cases = [
    [['add', 'a', 'y'], /already has a server a; replace it with --force/],
    [['add', 'b', 'x', '--env', 'K'], /--env needs NAME=VALUE/],
    [['add', 'b', 'x', '--header', 'A: b'], /--header is for a server at a URL/],
    [['remove', 'b'], /has no server b; it has a/],
    [['init', other, '--merge'], /already has a different "a"/],
  ];
  for (const [args, message] of cases) {
    const { status, stderr } = await scratch.exec(args);
    assert.deepEqual([status, fs.readFileSync(file, 'utf8')], [2, MINE]);
    assert.match(stderr, message);
  }
});

test('servers that are added at once are all kept', async (t) => {
  const scratch = new Scratch(t);
  const names = [...'abcdefgh'];
  await Promise.all(names.map((name) => succeed(scratch, 'add', name, 'x')));
  const { mcpServers } = JSON.parse(fs.readFileSync(scratch.path(OWN)));
  assert.deepEqual(Object.keys(mcpServers).sort(), names);
});

test('init merges servers and rules, once', async (t) => {
  const scratch = new Scratch(t);
  const file = scratch.write(OWN, MINE);
  const client = { mcpServers: { s: reporter() }, permissions: { deny: ['mcp__s__drop'] } };
  await succeed(scratch, 'init', scratch.write('client.json', client), '--merge');
  const merged = fs.readFileSync(file, 'utf8');
  assert.match(
    merged,
    /\/\/ mine[^]*first[^]*why, a[^]*"s"[^]*"a\.drop",\s+"s\.drop"[^]*\/\/ rules/,
  );
  assert.equal((await reportOf(scratch, file)).cwd, scratch.dir);
  await succeed(scratch, 'init', 'client.json', '--merge');
  assert.equal(fs.readFileSync(file, 'utf8'), merged);
});

test(
  "root's edit leaves the file to its owner and group",
  { skip: process.getuid() !== 0 && 'only root can give a file away' },
  async (t) => {
    const scratch = new Scratch(t);
    const file = scratch.write('hutch.json', {});
    fs.chownSync(file, 1234, 5678);
    await succeed(scratch, 'add', 's', 'https://h/mcp', '--config', file);
    const { uid, gid } = fs.statSync(file);
    assert.deepEqual([uid, gid], [1234, 5678]);
  },
);
