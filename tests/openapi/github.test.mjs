// GitHub's own OpenAPI document, which `scripts/setup.sh test` installs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { compile } from '../catalog/compiler.mjs';
import { root } from '../support/hutch.mjs';
import { setUp } from './support.mjs';

const spec = path.join(root, '.deps/github-openapi/api.github.com.json');
const setUpGitHub = (t) => setUp(t, {}, { entry: { spec } });

test('search finds the operation for a task', async (t) => {
  const { command } = await setUpGitHub(t);
  assert.match((await command('search', 'merge a pull request')).stdout, /\bpulls_merge\(/);
});

test('its declarations pass tsc --strict, and type a program', async (t) => {
  const { scratch, command } = await setUpGitHub(t);
  const { stdout, stderr } = await command('types');
  const use = `export {};
    async function use() {
      const issue = await shop.issues_create({ owner: 'o', repo: 'r', body: { title: 't' } });
      const login: string | undefined = issue.user?.login;
      // @ts-expect-error: no such state
      await shop.pulls_list({ owner: 'o', repo: 'r', state: 'merged' });
      // @ts-expect-error: no repo
      await shop.repos_get({ owner: 'o' });
    }`;
  assert.deepEqual(compile(scratch, { 'api.d.ts': stdout, 'use.ts': use }), []);
  assert.equal(stderr, '');
});

test('calls carry their query and body', async (t) => {
  const { value, server } = await setUpGitHub(t);
  await value(`const at = { owner: 'o', repo: 'r' };
    await shop.issues_list_for_repo({ ...at, state: 'open', labels: 'a,b', per_page: 5 });
    await shop.issues_create({ ...at, body: { title: 't', assignee: null } });
    await shop.markdown_render_raw({ body: '# hi' });
    await shop.repos_upload_release_asset({ ...at, release_id: 1, name: 'a b', body: Uint8Array.of(65) })`);
  assert.deepEqual(
    server.requests.map((r) => [r.method, r.url, r.headers['content-type'], `${r.body}`]),
    [
      ['GET', '/repos/o/r/issues?state=open&labels=a%2Cb&per_page=5', undefined, ''],
      ['POST', '/repos/o/r/issues', 'application/json', '{"title":"t","assignee":null}'],
      ['POST', '/markdown/raw', 'text/plain', '# hi'],
      ['POST', '/repos/o/r/releases/1/assets?name=a%20b', 'application/octet-stream', 'A'],
    ],
  );
});

test('every operation reaches its own method and path', async (t) => {
  const { scratch, config, server } = await setUpGitHub(t);
  const { paths } = JSON.parse(fs.readFileSync(spec, 'utf8'));
  const calls = [];
  const expected = [];
  for (const [template, item] of Object.entries(paths)) {
    for (const [method, { operationId, requestBody }] of Object.entries(item)) {
      const names = Array.from(template.matchAll(/{(.*?)}/g), ([, name]) => name);
      const input = Object.fromEntries(names.map((name) => [name, `${name}!`]));
      calls.push([operationId, requestBody ? { ...input, body: '' } : input]);
      expected.push(`${method.toUpperCase()} ${template.replace(/{(.*?)}/g, '$1%21')}`);
    }
  }
  config.apis.shop.checkInput = false;
  const code = `const calls = ${JSON.stringify(calls)};
    while (calls.length) await Promise.all(calls.splice(0, 50).map(([id, input]) => shop[id](input)))`;
  await scratch.value(code, {
    config: { ...config, caps: { maxOps: 2000, timeoutMs: 120_000 }, approval: { allow: ['*'] } },
  });
  assert.ok(expected.length > 1000);
  assert.deepEqual(server.requests.map((r) => `${r.method} ${r.url}`).sort(), expected.sort());
});
