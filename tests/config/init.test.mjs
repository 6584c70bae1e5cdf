import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { Scratch } from '../support/hutch.mjs';
import { reporter } from './support.mjs';

const OWN = 'config/hutch/config.json';

test('the printed entry serves the imported servers from any folder', async (t) => {
  const scratch = new Scratch(t);
  const env = { KEY: '${input:api-key}', TOKEN: '${env:TOKEN}' };
  const servers = {
    s: { ...reporter('${workspaceFolder}/src'), envFile: '.env', env },
    off: { url: 'http://127.0.0.1:0/', disabled: true },
    hutch: { command: 'hutch', args: ['mcp'] },
  };
  const text = `\ufeff// mine\r\n${JSON.stringify({ servers, approval: { deny: ['off.*'] } })}`;
  const source = scratch.write('my "app"/.vscode/mcp.json', text);
  scratch.write('my "app"/.env', 'FROM_FILE=yes');

  const { status, stdout, stderr } = await scratch.exec(['init', source], {
    env: { TOKEN: 's3cret' },
  });
  assert.equal(status, 0, stderr);
  assert.equal(fs.readFileSync(source, 'utf8'), text);
  const written = fs.readFileSync(scratch.path(OWN), 'utf8');
  assert.deepEqual(Object.keys(JSON.parse(written).mcpServers), ['s', 'off']);
  assert.deepEqual(JSON.parse(written).approval, { deny: ['off.*'] });
  assert.doesNotMatch(written + stdout + stderr, /s3cret/);
  assert.equal(fs.statSync(scratch.path(OWN)).mode & 0o777, 0o600);

  const entry = JSON.parse(stdout).servers.hutch;
  assert.deepEqual(entry.env, { HUTCH_INPUT_API_KEY: '${input:api-key}', TOKEN: '${env:TOKEN}' });
  const filledIn = { ...scratch.env, HUTCH_INPUT_API_KEY: 'typed', TOKEN: 'set' };
  const client = new Client({ name: 'editor', version: '1' });
  await client.connect(new StdioClientTransport({ ...entry, env: filledIn, cwd: '/' }));
  const reply = await client.callTool({
    name: 'execute',
    arguments: { code: 'return s.report()' },
  });
  await client.close();
  const report = JSON.parse(reply.content[0].text);
  assert.deepEqual(
    [report.args, report.cwd, report.env.KEY, report.env.FROM_FILE],
    [[scratch.path('my "app"/src')], scratch.path('my "app"'), 'typed', 'yes'],
  );
});

test('nothing is overwritten unasked, and the source never', async (t) => {
  const scratch = new Scratch(t);
  const source = scratch.write('client.json', { mcpServers: { s: { command: 'x' } } });
  const own = scratch.write(OWN, 'mine');
  const refused = [
    [[source], /exists; replace it with --force/],
    [[source, '--force', '--output', 'client.json'], /is the file to import/],
    [[scratch.write('none.json', { mcpServers: {} }), '--force'], /no servers/],
    [[scratch.write('broken.json', '{\n,'), '--force'], /line 2, column 1/],
    [['gone.json', '--force'], /gone\.json/],
  ];
  for (const [args, message] of refused) {
    const { status, stdout, stderr } = await scratch.exec(['init', ...args]);
    assert.deepEqual([status, stdout, fs.readFileSync(own, 'utf8')], [2, '', 'mine']);
    assert.match(stderr, message);
  }
  const { stdout } = await scratch.exec(['init', source, '--force']);
  assert.deepEqual(JSON.parse(stdout).mcpServers.hutch.args, ['mcp', '--config', own]);
  assert.equal(JSON.parse(fs.readFileSync(own)).mcpServers.s.cwd, scratch.dir);
});
