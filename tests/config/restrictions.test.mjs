// What a client's config forbids stays forbidden, whether hutch reads the file or imports it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';
import { doctor } from './support.mjs';

const READS = { annotations: { readOnlyHint: true } };
const TOOLS = { get_a: READS, get_b: READS, drop: READS };

/** Each server's tools, with a ? before those that need approval; or why it is unavailable. */
async function offered(scratch, file) {
  const { servers } = await doctor(scratch, file);
  const down = servers.filter(({ ok }) => !ok).map(({ name }) => name);
  const code = `return Object.fromEntries(Object.keys(sdk)
    .filter((name) => !${JSON.stringify(down)}.includes(name))
    .map((name) => [name, Object.keys(sdk[name]).join(' ')]))`;
  const tools = await scratch.value(code, { flags: ['--config', file] });
  for (const { name, problem, asksAbout = [] } of servers) {
    tools[name] ??= problem;
    for (const tool of asksAbout) tools[name] = tools[name].replace(tool, `?${tool}`);
  }
  return tools;
}

test("the restrictions in a server's entry", async (t) => {
  const scratch = new Scratch(t);
  const { entry } = mockServer(scratch, { tools: TOOLS });
  const rows = [
    [{ includeTools: ['get_a', 'get_b(x)'], excludeTools: ['get_b'] }, 'get_a'],
    [{ allowed_tools: ['get_*'], blocked_tools: [' get_a '] }, 'get_b'],
    [{ enabled_tools: [] }, ''],
    [{ tools: ['drop'] }, 'drop'],
    [
      { tools: ['*'], alwaysAllow: ['drop'], sandboxEnabled: false, _disabledWhy: 'x' },
      'get_a get_b drop',
    ],
    [{ tools: { drop: { approval_mode: 'prompt' }, get_b: { enabled: false } } }, 'get_a ?drop'],
    [{ toolFilter: { include: ['get_?'], exclude: ['*_b'] } }, 'get_a'],
    [{ options: { toolFilter: { mode: 'block', list: ['drop'] } } }, 'get_a get_b'],
    [{ isActive: false }, undefined],
    [{ sandboxEnabled: true, disabled: 'true' }, undefined],
    [{ sandboxEnabled: true }, /"sandboxEnabled": hutch cannot enforce/],
    [{ toolFilter: { rejected: ['drop'] } }, /"toolFilter": unknown key "rejected"/],
    [{ excludeTools: 'drop' }, /"excludeTools": it must be a list/],
    [{ includeTools: ['get_a'], tools: ['drop'] }, /"tools": another key/],
    [{ toolDenylist: ['drop'] }, /"toolDenylist".*reads like a restriction/],
    [{ dsiabled: true }, /"dsiabled".*reads like a restriction/],
    [{ disabled: 'yes' }, /"disabled": it must be true or false/],
  ];
  const mcpServers = Object.fromEntries(rows.map(([keys], i) => [`s${i}`, { ...entry, ...keys }]));
  const found = await offered(scratch, scratch.write('c.json', { mcpServers }));
  rows.forEach(([keys, wanted], i) =>
    (wanted instanceof RegExp ? assert.match : assert.equal)(
      found[`s${i}`],
      wanted,
      JSON.stringify(keys),
    ),
  );
});

const AROUND = {
  'Gemini CLI': [
    (s) => ({
      mcpServers: { a: s, b: s, c: s },
      mcp: { allowed: ['a', 'b'], excluded: ['b'] },
      tools: { exclude: ['mcp_a_drop', 'a__get_b'], sandbox: false },
    }),
    { a: 'get_a' },
  ],
  'Claude Code': [
    (s, dir) => ({
      mcpServers: { a: s, a_b: s, c: s },
      projects: { [dir]: { disabledMcpServers: ['c'] } },
      permissions: { deny: ['Bash(rm *)', 'mcp__a'], ask: ['mcp__*__dr*'] },
    }),
    { a: '', a_b: 'get_a get_b ?drop' },
  ],
  OpenCode: [
    ({ command, args, env }) => {
      const s = { type: 'local', command: [command, ...args], environment: env };
      const tools = { 'a*': false, a_get_a: true, '*_drop': false };
      return { mcp: { a: s, b: s }, tools, permission: { bash: 'deny', b_get_b: 'ask' } };
    },
    { a: 'get_a', b: 'get_a ?get_b' },
  ],
  Zed: [
    (s) => ({
      context_servers: { a: s, b: s },
      agent: {
        tool_permissions: {
          tools: { 'mcp:a:get_a': { default: 'confirm' }, 'mcp:a:drop': { default: 'deny' } },
        },
        default_profile: 'mine',
        profiles: { mine: { context_servers: { b: { tools: { get_a: true, get_b: false } } } } },
      },
    }),
    { a: '?get_a get_b', b: 'get_a drop' },
  ],
};

for (const [client, [make, wanted]] of Object.entries(AROUND)) {
  test(`the restrictions that ${client} keeps around its servers`, async (t) => {
    const scratch = new Scratch(t);
    const { entry } = mockServer(scratch, { tools: TOOLS });
    const file = scratch.write('client.json', make(entry, scratch.dir));
    assert.deepEqual(await offered(scratch, file), wanted);
    const { status, stderr } = await scratch.exec(['init', file, '-o', 'own.json']);
    assert.equal(status, 0, stderr);
    assert.deepEqual(await offered(scratch, scratch.path('own.json')), wanted);
  });
}

test('a rule that hutch cannot follow leaves the servers off', async (t) => {
  const scratch = new Scratch(t);
  const config = {
    mcpServers: { a: { command: 'x' } },
    deniedMcpServers: [{ serverCommand: ['x'] }],
  };
  const file = scratch.write('client.json', config);
  assert.match((await doctor(scratch, file)).servers[0].problem, /"deniedMcpServers"/);
  const { stderr } = await scratch.exec(['init', file, '-o', 'own.json']);
  assert.match(stderr, /disabled a: "deniedMcpServers"/);
  assert.deepEqual((await doctor(scratch, scratch.path('own.json'))).servers, []);
});

test("init brings over the rules in Claude Code's settings", async (t) => {
  const scratch = new Scratch(t);
  const s = { command: 'x' };
  const file = scratch.write('app/.mcp.json', { mcpServers: { 'my.db': s, off: s } });
  scratch.write('.claude/settings.json', { permissions: { deny: ['mcp__my_db__drop'] } });
  scratch.write('app/.claude/settings.json', {
    permissions: { ask: ['mcp__my_db'], allow: ['mcp__off'] },
  });
  scratch.write('app/.claude/settings.local.json', { disabledMcpjsonServers: ['off'] });
  const { stderr } = await scratch.exec(['init', file, '-o', 'own.json'], {
    env: { HOME: scratch.dir },
  });
  const { approval, mcpServers } = JSON.parse(fs.readFileSync(scratch.path('own.json')));
  assert.deepEqual(approval, { deny: ['my.db.drop'], require: ['my.db.*'] });
  assert.equal(mcpServers.off.disabled, true);
  assert.match(stderr, /my\.db\.\* still needs approval/);
});
