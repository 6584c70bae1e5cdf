// The `timeZone` and `locale` settings.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { Scratch } from '../support/hutch.mjs';
import { valueInNode } from '../support/recent-node.mjs';
import { mockServer } from '../support/servers.mjs';

const DATES = `
  const moments = ['2024-03-10T06:59:59Z', '2024-03-31T01:00:00Z', '2024-11-03T05:30:00Z', '1880-01-01T00:00:00Z', '2100-07-01T12:00:00Z'];
  const local = ['2024-03-10T02:30', '2024-03-10T03:30', '2024-03-31T02:30', '2024-10-06T02:15', '2024-10-27T02:30', '2024-11-03T01:30', '2024-01-01', 'Jan 5, 2024'];
  const moved = new Date(2024, 2, 9, 12);
  moved.setDate(31);
  return [
    moments.map((text) => new Date(text)).map((date) => [date.getDate(), date.getHours(), date.getSeconds(), date.toLocaleString()]),
    moments.slice(0, 3).map((text) => new Date(text)).map((date) => [String(date), date.toTimeString(), date.getTimezoneOffset()]),
    local.map((text) => Date.parse(text)), moved, Intl.DateTimeFormat().resolvedOptions().timeZone,
    new Date(0).toLocaleString('en', { timeZone: 'UTC' }),
  ];`;

for (const timeZone of ['America/New_York', 'Europe/Berlin', 'Australia/Lord_Howe']) {
  test(`dates in ${timeZone} are Node's, across changes of the clocks`, async (t) => {
    const expected = await valueInNode(DATES, { env: { TZ: timeZone } });
    assert.deepEqual(await new Scratch(t).value(DATES, { config: { timeZone } }), expected);
  });
}

test('the locale is the default of Intl and of the locale methods', async (t) => {
  const code = `return [(1234.5).toLocaleString(), new Date(0).toLocaleDateString(), 
    ['z', 'ç', 'd', 'ı', 'i'].sort((a, b) => a.localeCompare(b)), new Intl.ListFormat('xx').format(['a', 'b']),
    Intl.NumberFormat().resolvedOptions().locale, (1234.5).toLocaleString('en')]`;
  const expected = await valueInNode(code, { env: { LC_ALL: 'tr_TR.UTF-8' } });
  assert.deepEqual(await new Scratch(t).value(code, { config: { locale: 'tr-TR' } }), expected);
});

test("the machine's own zone and locale do not reach a program", async (t) => {
  const env = { TZ: 'Asia/Tokyo', LC_ALL: 'de_DE.UTF-8' };
  assert.equal(
    await new Scratch(t).value('new Date(0).toLocaleString()', { env }),
    '1/1/1970, 12:00:00 AM',
  );
});

test('a zone or a locale that does not exist is an error that names it', async (t) => {
  const scratch = new Scratch(t);
  const zone = await scratch.run('new Date().getHours()', { config: { timeZone: 'Mars/Olympus' } });
  assert.equal(zone.error.message, 'Invalid time zone specified: Mars/Olympus');
  const locale = await scratch.run('(1).toLocaleString()', { config: { locale: 'qq-ZZ' } });
  assert.match(locale.error.message, /locale setting, qq-ZZ/);
  const config = scratch.write('bad.json', { locale: 'de_DE' });
  const { status, stderr } = await scratch.exec(['run', '--config', config, '-e', '1']);
  assert.equal(status, 2);
  assert.match(stderr, /language tag such as de-CH, not "de_DE"/);
});

test('the flags win over the config, and a resumed run keeps what it started with', async (t) => {
  const scratch = new Scratch(t);
  const tools = { wipe: { annotations: { destructiveHint: true }, reply: {} } };
  const mcpServers = { s: mockServer(scratch, { tools }).entry };
  const config = { mcpServers, timeZone: 'Europe/Paris', locale: 'fr' };
  const flags = ['--approve', 'later', '--time-zone', 'Asia/Tokyo', '--locale', 'de'];
  const code = 'await s.wipe(); return new Date(0).toLocaleString()';
  const { runId } = await scratch.run(code, { config, flags });
  const { stdout, stderr } = await scratch.exec(['approve', '--yes', runId]);
  assert.equal(stdout, '1.1.1970, 09:00:00\n', stderr);
});

test("hutch init writes the machine's zone, and keeps one that is there", async (t) => {
  const scratch = new Scratch(t);
  const source = scratch.write('client.json', { mcpServers: { s: { command: 'true' } } });
  fs.symlinkSync('/usr/share/zoneinfo/posix/Europe/Oslo', scratch.path('localtime'));
  async function zoneAfter(flag, TZ) {
    const { status, stderr } = await scratch.exec(['init', source, flag], { env: { TZ } });
    assert.equal(status, 0, stderr);
    return JSON.parse(fs.readFileSync(scratch.path('config/hutch/config.json'))).timeZone;
  }
  assert.equal(await zoneAfter('--force', 'Asia/Tokyo'), 'Asia/Tokyo');
  assert.equal(await zoneAfter('--merge', 'Europe/Paris'), 'Asia/Tokyo');
  assert.equal(await zoneAfter('--force', `:${scratch.path('localtime')}`), 'Europe/Oslo');
  assert.equal(await zoneAfter('--force', 'CET-1CEST'), undefined);
});
