// Each client's way to write a server, read as it is and through `hutch init`.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { document, setUp } from '../openapi/support.mjs';
import { Scratch } from '../support/hutch.mjs';
import { reporter, reportOf } from './support.mjs';

const {
  command,
  args: [script],
} = reporter();
const OWN = 'config/hutch/config.json';

/** The client's file; the key of the printed entry; and its content, for `--x=VALUE` and `K`. */
const DIALECTS = {
  'Gemini CLI': [
    '.gemini/settings.json',
    'mcpServers',
    { mcpServers: { s: { command, args: [script, '--x=$V'], env: { K: '$V' } } } },
  ],
  OpenCode: [
    'opencode.json',
    'mcp',
    {
      mcp: {
        s: {
          type: 'local',
          command: [command, script, '--x={env:V}'],
          environment: { K: '{file:./key}' },
        },
      },
    },
  ],
  Zed: [
    '.zed/settings.json',
    'context_servers',
    {
      theme: 'x',
      context_servers: {
        s: { command: { path: command, args: [script, '--x=value'], env: { K: 'value' } } },
      },
    },
  ],
  Cline: [
    'mcp.json',
    'mcpServers',
    {
      mcpServers: {
        s: {
          transport: {
            type: 'stdio',
            command,
            args: [script, '--x=value'],
            env: { K: '${env:V}' },
          },
          autoApprove: [],
        },
      },
    },
  ],
  'a bare map': [
    'mcp.json',
    'hutch',
    {
      s: { command, args: [script, '--x=${V}'], env: { K: '$V' } },
      tools: { url: 'http://127.0.0.1:0/', disabled: true },
      caps: {},
    },
  ],
};

for (const [client, [name, key, content]] of Object.entries(DIALECTS)) {
  test(`the config of ${client}`, async (t) => {
    const scratch = new Scratch(t);
    const file = scratch.write(`app/${name}`, content);
    scratch.write('app/key', 'value\n');
    const { status, stdout, stderr } = await scratch.exec(['init', file]);
    assert.equal(status, 0, stderr);
    assert.deepEqual(Object.keys(JSON.parse(stdout)), [key]);
    for (const config of [file, scratch.path(OWN)]) {
      const { args, env, cwd } = await reportOf(scratch, config, { env: { V: 'value' } });
      assert.deepEqual([args, env.K, cwd], [['--x=value'], 'value', scratch.path('app')]);
    }
  });
}

test("Codex's TOML is imported", async (t) => {
  const scratch = new Scratch(t);
  const toml = `\ufeffmodel = "m" # mine
    [mcp_servers.s]
    command = '${command}'
    args = [ '${script}', "caf\\u00e9", ]
    env_vars = ["V"]
    disabled_tools = ["drop"]
    env.K = "k"
    [mcp_servers."my api"]
    url = "http://127.0.0.1:0/"
    bearer_token_env_var = "TOKEN"
    http_headers = { A = "a" }
    env_http_headers = { B = "B" }`;
  const file = scratch.write('app/.codex/config.toml', toml.replaceAll('\n', '\r\n'));
  const { status, stdout, stderr } = await scratch.exec(['init', file]);
  assert.equal(status, 0, stderr);
  assert.match(
    stdout,
    /^\[mcp_servers\.hutch\]\ncommand = ".*"\nargs = \["mcp", "--config", ".*"\]\n/,
  );
  assert.match(stdout, /\nenv_vars = \["V", "B", "TOKEN"\]\n$/);
  const { mcpServers } = JSON.parse(fs.readFileSync(scratch.path(OWN)));
  assert.deepEqual(mcpServers['my api'].headers, {
    A: 'a',
    B: '${B:-}',
    Authorization: 'Bearer ${TOKEN}',
  });
  assert.deepEqual(mcpServers.s.disabled_tools, ['drop']);
  const { args, env } = await reportOf(scratch, scratch.path(OWN), { env: { V: 'v' } });
  assert.deepEqual([args, env.K, env.V], [['café'], 'k', 'v']);

  const direct = await scratch.exec(['run', '--config', file, '-e', '1']);
  assert.match(direct.stderr, /is TOML; `hutch init /);
  const broken = await scratch.exec([
    'init',
    scratch.write('b.toml', 'a = 1\nb = s3cret'),
    '--force',
  ]);
  assert.equal(broken.status, 2);
  assert.match(broken.stderr, /b\.toml: line 2, column 5/);
  assert.doesNotMatch(broken.stderr, /s3cret/);
});

test('~/ is expanded in args, and a bare $NAME only where no shell could want it', async (t) => {
  const scratch = new Scratch(t);
  const env = { A: 'x $V', B: 'pa$V', C: '$UNSET', D: '$$V', E: 'pa$$V' };
  const s = { ...reporter('~/a', '--b=~/b', 'c~/', '~d', '$V'), env };
  const file = scratch.write('c.json', { mcpServers: { s } });
  const report = await reportOf(scratch, file, { env: { V: 'v', HOME: '/h' } });
  assert.deepEqual(report.args, ['/h/a', '--b=/h/b', 'c~/', '~d', '$V']);
  assert.deepEqual(
    Object.keys(env).map((name) => report.env[name]),
    ['x v', 'pa$V', '$UNSET', '$V', 'pa$$V'],
  );
});

test('the servers of a user-wide file start in the current folder, not in the home folder', async (t) => {
  const scratch = new Scratch(t);
  const env = { HOME: scratch.path('home') };
  for (const name of [
    '.claude.json',
    '.cursor/mcp.json',
    '.gemini/settings.json',
    '.codeium/windsurf/mcp_config.json',
  ]) {
    const file = scratch.write(`home/${name}`, { mcpServers: { s: reporter() } });
    await scratch.exec(['init', file, '--force'], { env });
    assert.equal(
      JSON.parse(fs.readFileSync(scratch.path(OWN))).mcpServers.s.cwd,
      '${workspaceFolder}',
    );
    for (const config of [file, scratch.path(OWN)]) {
      assert.equal((await reportOf(scratch, config, { env })).cwd, scratch.dir);
    }
  }
});

test("the servers of hutch's own config start in the current folder, not beside that config", async (t) => {
  const scratch = new Scratch(t);
  for (const more of [{}, { cwd: '.' }]) {
    const file = scratch.write(OWN, { mcpServers: { s: { ...reporter(), ...more } } });
    assert.equal((await reportOf(scratch, file)).cwd, scratch.dir);
  }
});

test("$NAME is expanded in an API's headers, as in a server's", async (t) => {
  const spec = document({ '/me': { get: { operationId: 'me' } } });
  const entry = { headers: { Authorization: 'Bearer $SHOP_TOKEN' } };
  const { value, server } = await setUp(t, spec, { entry });
  await value('await shop.me()', { env: { SHOP_TOKEN: 'abc123' } });
  assert.equal(server.requests[0].headers.authorization, 'Bearer abc123');
});
