// Finding a config, reading its text, and checking hutch's own sections.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { Scratch } from '../support/hutch.mjs';

const LOGS = 'console.log(1); console.log(2); console.log(3)';
const linesKept = async (scratch, options) => (await scratch.run(LOGS, options)).logs.length;

async function refusal(scratch, content) {
  const file = scratch.write('bad.json', content);
  const { status, stdout, stderr } = await scratch.exec(['run', '--config', file, '-e', '1']);
  assert.deepEqual([status, stdout], [2, ''], stderr);
  assert.ok(stderr.includes(file), stderr);
  return stderr;
}

test('a config is read as editors save it', async (t) => {
  const scratch = new Scratch(t);
  const text = `// "é😀"
    { "note": "// /* ,} \\" ", /* a, */ "list": [1, [],],
      "caps": { "maxLogLines": 2, // why
      }, } // end`;
  const forms = [text, `\ufeff${text}`, text.replaceAll('\n', '\r\n'), text.replaceAll('\n', '\r')];
  for (const form of forms) {
    const flags = ['--config', scratch.write('saved.json', form)];
    assert.equal(await linesKept(scratch, { flags }), 2);
  }
});

test('a syntax error gives the line and column, and quotes nothing', async (t) => {
  const scratch = new Scratch(t);
  const cases = [
    ['{\r\n  /* é */ "a": "s3cret" "b": 1}', /line 2, column 25: expected ',' or '}'/],
    ['\ufeff{\n"a": s3cret}', /line 2, column 6: expected a value/],
    [Buffer.from('\ufeff{"a": "s3cret"}', 'utf16le'), /line 1 .*UTF-16.*save the file as UTF-8/],
    [Buffer.from('{"a": "s3cret"}', 'utf16le'), /line 1 .*UTF-16.*save the file as UTF-8/],
    ['{\n\u00a0"a": 1}', /line 2, column 1: .*U\+00A0, which may be invisible/],
    ['{"a": "C:\\Users"}', /column 10: .*backslash/],
    ['{“a”: 1}', /column 2: .*straight double quotes/],
    ['{"a": 1 /* open', /column 9: a comment is not closed/],
    ['{"a": [,]}', /column 8/],
    ['{"a": {', /ends too early/],
    [Buffer.from('{\n"a": "é"}', 'latin1'), /line 2 .*save the file as UTF-8/],
    ['', /empty/],
    ['[]', /must be a JSON object/],
    ['['.repeat(1e5), /nested too deeply/],
  ];
  for (const [content, message] of cases) {
    const stderr = await refusal(scratch, content);
    assert.match(stderr, message);
    assert.doesNotMatch(stderr, /s3cret/);
  }
});

test("a slip in hutch's own sections is named", async (t) => {
  const scratch = new Scratch(t);
  const cases = [
    [{ caps: { timeout: 5 } }, /caps: unknown key "timeout"; did you mean "timeoutMs"/],
    [{ caps: { busyMs: '5' } }, /busyMs must be a whole number/],
    [{ approval: { dney: [] } }, /"dney"; did you mean "deny"/],
    [{ approval: { deny: 'a.*' } }, /"deny" must be an array/],
    [{ aproval: {} }, /"aproval"; did you mean "approval"/],
    [{ mcpservers: {} }, /did you mean "mcpServers"/],
    [
      { theme: 'dark', build: { command: 'make' } },
      /nothing here.*"mcpServers".*"context_servers"/,
    ],
    [{ mcpServers: [] }, /"mcpServers" must be an object/],
    [{ pool: { workers: 1 } }, /"workers"; the keys are size, max/],
    [{ pool: { size: 3, max: 2 } }, /"size" must not be more than "max"/],
    [{ pool: { isolation: 'reuse' } }, /"isolation" must be "destroy" or "reset"/],
    [{ store: 'mysql://db' }, /store: .*postgres:/],
    [{ tokens: [{ token: '${NO_SUCH}' }] }, /tokens: the variable NO_SUCH is not set/],
    ['{"approval": {"deny": ["a.*"], "deny": []}}', /"deny" is given twice/],
    ['{"approval": {"deny": ["a.*"]}, "approval": {}}', /"approval" is given twice/],
  ];
  for (const [content, message] of cases) assert.match(await refusal(scratch, content), message);
});

test("a provider's section gets the same help", async (t) => {
  const scratch = new Scratch(t);
  const file = scratch.write('bad.json', { network: { alow: [] } });
  const { status, stderr } = await scratch.exec(['run', '--config', file, '-e', '1']);
  assert.equal(status, 2);
  assert.match(stderr, /network: unknown key "alow"; did you mean "allow"/);
});

test("other clients' keys are ignored", async (t) => {
  const config = {
    $schema: 'x',
    inputs: [],
    globalShortcut: '',
    tools: {},
    model: 'm',
    caps: null,
  };
  assert.equal(await linesKept(new Scratch(t), { config }), 3);
});

test("the flag wins over the variable, and that over the user's own file", async (t) => {
  const scratch = new Scratch(t);
  const keeping = (name, maxLogLines) => scratch.write(name, { caps: { maxLogLines } });
  for (const name of ['hutch.json', '.mcp.json', 'config.json']) keeping(name, 0);
  assert.equal(await linesKept(scratch), 3, 'the current folder is never trusted');
  keeping('config/hutch/config.json', 2);
  assert.equal(await linesKept(scratch), 2);
  const env = { HUTCH_CONFIG: keeping('named.json', 1) };
  assert.equal(await linesKept(scratch, { env }), 1);
  assert.equal(await linesKept(scratch, { env, flags: ['--config', 'hutch.json'] }), 0);

  const missing = await scratch.exec(['run', '-e', '1'], { env: { HUTCH_CONFIG: 'gone.json' } });
  assert.equal(missing.status, 2);
  assert.match(missing.stderr, /gone\.json: No such file/);
});

test("a broken link in place of the user's config is an error, not the defaults", async (t) => {
  const scratch = new Scratch(t);
  const own = scratch.write('config/hutch/config.json', {});
  fs.rmSync(own);
  fs.symlinkSync(scratch.path('moved.json'), own);
  const { status, stderr } = await scratch.exec(['run', '-e', '1']);
  assert.equal(status, 2);
  assert.match(stderr, /cannot read .*config\.json/);
});
