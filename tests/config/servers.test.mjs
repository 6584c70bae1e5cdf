// Servers' entries, in each client's dialect.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { eventually, program, Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';
import { doctor, reporter, reportOf } from './support.mjs';

test('variables are expanded once, in every syntax', async (t) => {
  const scratch = new Scratch(t);
  const wanted = {
    '${A}/${env:A}': 'a b/a b',
    '${UNSET:-x}${EMPTY:-${A}}${EMPTY}': 'xa b',
    '${AGAIN}': '${A} $(id)',
    '${input:api-key}': 'typed',
    '${userHome}${/}${pathSeparator}': `${scratch.dir}//`,
    '${workspaceFolder} ${workspaceFolderBasename}': `${scratch.path('app')} app`,
    '$A ${1} ${f%.txt} $${A} ${': '$A ${1} ${f%.txt} ${A} ${',
    'Authorization:${OWN}': 'Authorization:${OWN}',
    '${PASSED}': 'on',
  };
  const s = { ...reporter(...Object.keys(wanted)), env: { OWN: 'mine', PASSED: '${PASSED}' } };
  const file = scratch.write('app/.vscode/mcp.json', { inputs: [], servers: { s } });
  const env = { A: 'a b', EMPTY: '', AGAIN: '${A} $(id)', PASSED: 'on', HOME: scratch.dir };
  const report = await reportOf(scratch, file, { env: { ...env, HUTCH_INPUT_API_KEY: 'typed' } });
  assert.deepEqual(report.args, Object.values(wanted));
  assert.equal(report.cwd, scratch.path('app'));
});

test('a server gets its envFile, its env and little else, in its cwd', async (t) => {
  const scratch = new Scratch(t);
  const lines = ['\ufeff# note', 'export A=1', 'B = two words # why', 'C="x\\ny" # z', "D='a\nb'"];
  scratch.write('sub/work/.env', [...lines, 'E=pa#ss=', 'F=file', 'G='].join('\r\n'));
  const env = { F: 'entry', PORT: 80, TERM: null };
  const s = {
    ...reporter('${env:A}'),
    command: ` ${process.execPath} `,
    cwd: 'work',
    envFile: './work/.env',
    env,
  };
  const file = scratch.write('sub/mcp.json', { mcpServers: { s } });
  const network = { https_proxy: 'http://127.0.0.1:0', REQUESTS_CA_BUNDLE: '/ca.pem' };
  const report = await reportOf(scratch, file, {
    env: { OUTER_SECRET: 'x', TERM: 'dumb', ...network },
  });
  const wanted = { A: '1', B: 'two words', C: 'x\ny', D: 'a\nb', E: 'pa#ss=', F: 'entry', G: '' };
  const others = { PORT: '80', TERM: undefined, OUTER_SECRET: undefined, PATH: process.env.PATH };
  for (const [name, value] of Object.entries({ ...wanted, ...others, ...network })) {
    assert.equal(report.env[name], value, name);
  }
  assert.deepEqual([report.args, report.cwd], [['1'], scratch.path('sub/work')]);
});

test("servers are found in VS Code's settings and in Claude Code's projects", async (t) => {
  const scratch = new Scratch(t);
  const { command, args } = reporter();
  const line = { command: `"${command}" "${args[0]}" "one word" \${A}` };
  const configs = [
    { 'editor.tabSize': 2, mcp: { servers: { s: line } } },
    {
      mcpServers: { '//': 'a note', s: {} },
      projects: { [scratch.dir]: { mcpServers: { s: line } } },
    },
  ];
  for (const config of configs) {
    const report = await reportOf(scratch, scratch.write('c.json', config), { env: { A: 'a b' } });
    assert.deepEqual(report.args, ['one word', 'a b']);
  }
});

test('a faulty entry disables that server alone, by name', async (t) => {
  const scratch = new Scratch(t);
  scratch.write('bad.env', 'A=1\nTOKEN="s3cret');
  const faults = [
    [{ command: 'x', env: { KEY: '${NO_SUCH}' } }, /variable NO_SUCH is not set/],
    [{ command: 'x', args: ['${input:pat}'] }, /\$\{input:pat\}.*HUTCH_INPUT_PAT/],
    [{ command: 'no-such-program' }, /no-such-program/],
    [{ comand: 'x' }, /neither a "command" nor a "url"/],
    [{ command: 'x', args: 'a b' }, /"args" must be an array/],
    [{ command: 'x', args: ['a\0b'] }, /"args"/],
    [{ command: 'x', cwd: 'gone' }, /no folder .*gone/],
    [{ command: 'x', envFile: 'gone.env' }, /gone\.env/],
    [{ command: 'x', envFile: 'bad.env' }, /bad\.env: line 2/],
    [{ url: 'file:///etc/passwd' }, /must start with http/],
    [{ url: 'http://127.0.0.1:0/', headers: { A: 's3cret\r\nB: c' } }, /header A .*line break/],
    ['npx x', /must be an object/],
  ];
  const mcpServers = Object.fromEntries(faults.map(([entry], index) => [`s${index}`, entry]));
  mcpServers.good = mockServer(scratch, { tools: { a: {} } }).entry;
  mcpServers.off = { disabled: true, command: '${NO_SUCH}' };
  const found = await doctor(scratch, { mcpServers });
  faults.forEach(([, problem], index) => assert.match(found.servers[index].problem, problem));
  assert.deepEqual(
    found.servers.filter(({ ok }) => ok).map(({ name }) => name),
    ['good'],
  );
  assert.deepEqual([found.skipped, found.status], [['off: it is disabled'], 1]);
  assert.doesNotMatch(JSON.stringify(found), /s3cret/);
});

test('what a failing server prints of its secrets is hidden', async (t) => {
  const scratch = new Scratch(t);
  const script = 'echo "refused $KEY and $1" >&2; exit 1';
  const s = { command: 'sh', args: ['-c', script, 'sh', '${OUTER}'], env: { KEY: 'first-s3cret' } };
  const options = { config: { mcpServers: { s } }, env: { OUTER: 'second-s3cret' } };
  const found = await doctor(scratch, options.config, { env: options.env });
  assert.match(JSON.stringify(found), /refused \[redacted\] and \[redacted\]/);
  const result = await scratch.run('await sdk.s.any()', options);
  assert.doesNotMatch(JSON.stringify([found, result]), /s3cret/);
});

test('no half of a secret is left where a long stderr is cut', async (t) => {
  const KEY = 'first-half-second-s3cret';
  // What follows the secret leaves room for only its end, in the 16 KiB that are kept.
  const script = `printf '%s %s' "$KEY" ${'x'.repeat(16384 - 14)} >&2; exit 1`;
  const s = { command: 'sh', args: ['-c', script], env: { KEY } };
  const { servers } = await doctor(new Scratch(t), { mcpServers: { s } });
  assert.match(servers[0].problem, /exited with status 1: x{100}/);
});

test('tools that the client had switched off stay off', async (t) => {
  const scratch = new Scratch(t);
  const { entry } = mockServer(scratch, { tools: { a: {}, b: {}, c: {} } });
  const config = {
    mcpServers: { s: { ...entry, disabledTools: ['b'] } },
    approval: { deny: ['s.c'] },
  };
  assert.deepEqual(await scratch.value('return Object.keys(sdk.s)', { config }), ['a']);
});

test('an entry that starts this gateway is skipped, and another gateway is not', async (t) => {
  const scratch = new Scratch(t);
  fs.symlinkSync(program, scratch.path('renamed'));
  const mcpServers = {
    plain: { command: 'hutch', args: ['mcp'] },
    byPath: { command: './renamed', args: ['mcp', '--config=./hutch.json'] },
    byNpx: { command: 'no-such-npx', args: ['-y', 'hutch@1', 'mcp', '--config', 'hutch.json'] },
    other: { command: program, args: ['mcp', '--config', scratch.write('other.json', {})] },
  };
  const { servers, skipped, status } = await doctor(scratch, { mcpServers });
  assert.deepEqual([servers.map(({ name }) => name), skipped.length, status], [['other'], 3, 0]);
});

for (const [how, prefix, depth] of [
  ['through a script', 'env', 1],
  ['with its environment cleared', 'env -i', 3],
]) {
  test(`a gateway that starts itself ${how} soon stops`, async (t) => {
    const scratch = new Scratch(t);
    const log = scratch.write('starts', '');
    // The count keeps a fault in hutch from taking the machine down.
    const script = `echo >>starts; [ $(wc -l <starts) -lt 9 ] || exit
      exec ${prefix} XDG_CACHE_HOME="$PWD" XDG_STATE_HOME="$PWD" "$0" mcp --config hutch.json 2>>log`;
    const args = ['-c', script, program];
    const file = scratch.write('hutch.json', { mcpServers: { again: { command: 'sh', args } } });
    scratch.write('log', '');
    scratch.start(['mcp', '--config', file]);
    await eventually(() => /started (by|one) another/.test(fs.readFileSync(scratch.path('log'))));
    assert.equal(fs.readFileSync(log).length, depth);
  });
}
