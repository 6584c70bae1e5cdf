// Streams, open files, glob and large files in the workspace.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { test } from 'node:test';
import { valueInNode } from '../support/recent-node.mjs';
import { Workspace } from './support.mjs';

/** Runs a body that has `fs` and `fails`, in Node and in hutch, each in a folder with these files. */
async function assertSameAsNode(t, files, body) {
  const [there, here] = [new Workspace(t), new Workspace(t)];
  for (const work of [there, here])
    for (const [name, data] of Object.entries(files)) work.put(name, data);
  const preamble = `const fs = require('fs');
    const fails = async (action) => { try { return { succeeded: await action() }; } catch (error) { return error.code; } };`;
  const expected = await valueInNode(preamble + body, { cwd: there.root });
  assert.deepEqual(
    await here.evaluate(`return JSON.parse(JSON.stringify(await (async () => {${body}})()))`),
    expected,
  );
}

test('a 200 MB file is summed by the line under the default memory cap', async (t) => {
  const work = new Workspace(t);
  const block = Array.from({ length: 10_000 }, (_, n) => `${n},`.padEnd(99, 'x') + '\n').join('');
  const hash = createHash('sha1');
  for (let i = 0; i < 200; i++) {
    fs.appendFileSync(work.path('work/rows.csv'), block);
    hash.update(block);
  }
  const { value, stats, error } = await work.attempt(
    `const input = fs.createReadStream('rows.csv');
    const hash = require('crypto').createHash('sha1');
    input.on('data', (chunk) => hash.update(chunk));
    let sum = 0;
    for await (const line of require('readline').createInterface({ input })) sum += parseInt(line);
    return [sum, hash.digest('hex')];`,
    { flags: ['--busy-ms', '60000'] },
  );
  assert.deepEqual(value, [200 * 49_995_000, hash.digest('hex')], JSON.stringify(error));
  assert.ok(stats.memoryBytes < 16 << 20, `${stats.memoryBytes}`);
});

test('one write may pass maxInputBytes, and is refused whole past maxWriteBytes', async (t) => {
  const work = new Workspace(t);
  const outcome = await work.evaluate(
    `fs.writeFileSync('big', 'é'.repeat(10 << 20));
    return fails(() => fs.promises.writeFile('big', new Uint8Array(11 << 20)));`,
    { workspace: { maxWriteBytes: 30 << 20 } },
  );
  assert.equal(outcome, 'EDQUOT');
  assert.ok(work.read('big') === 'é'.repeat(10 << 20));
});

test('a gap in a file counts toward maxWriteBytes, and a change in place keeps to the guards', async (t) => {
  const work = new Workspace(t);
  work.put('repo/.git/config', 'safe');
  fs.linkSync(work.marker, work.path('work/shared'));
  const outcomes = await work.evaluate(
    `const fd = fs.openSync('file', 'w');
    return Promise.all([() => fs.writeSync(fd, 'x', 1e12), () => fs.ftruncateSync(fd, 101),
      () => fs.open('repo/.git/config', 'r+'), () => fs.truncate('repo/.git/config'),
      () => fs.open('shared', 'r+'), () => fs.truncate('shared')].map(fails));`,
    { workspace: { maxWriteBytes: 100 } },
  );
  assert.deepEqual(outcomes, ['EDQUOT', 'EDQUOT', 'EACCES', 'EACCES', 'EMLINK', 'EMLINK']);
});

test('many short writes to a stream take few operations', async (t) => {
  const work = new Workspace(t);
  work.put('in', 'row\n'.repeat(50_000));
  await work.evaluate(
    `const out = fs.createWriteStream('out');
    for await (const line of require('readline').createInterface({ input: fs.createReadStream('in') })) out.write(line + '!\\n');
    await new Promise((resolve) => out.end(resolve));`,
    { flags: ['--max-file-ops', '100'] },
  );
  assert.ok(work.read('out') === 'row!\n'.repeat(50_000));
});

test('read and write streams act as in Node', (t) =>
  assertSameAsNode(
    t,
    { text: 'héllo wörld', 'folder/a': '' },
    `const { pipeline, finished } = require('stream/promises'), zlib = require('zlib');
    const read = (...args) => fs.createReadStream(...args).toArray();
    const write = (options, ...chunks) => pipeline(chunks, fs.createWriteStream('out', options));
    const log = [], watched = fs.createReadStream('text', { highWaterMark: 8 });
    for (const name of ['open', 'ready', 'data', 'end', 'close']) watched.on(name, () => log.push(name));
    await finished(watched);
    await pipeline(fs.createReadStream('text'), zlib.createGzip(), fs.createWriteStream('text.gz'));
    await write(undefined, 'abc', Buffer.from('def'));
    await write({ flags: 'a', encoding: 'hex' }, '21');
    await write({ flags: 'r+', start: 1 }, 'X', 'Y');
    return [log, watched.bytesRead, watched.path, watched instanceof fs.ReadStream, fs.readFileSync('out', 'utf8'),
      String(zlib.gunzipSync(fs.readFileSync('text.gz'))),
      await read('text', { encoding: 'utf8', highWaterMark: 2 }), await read('text', { start: 3, end: 5, encoding: 'hex' }),
      await fails(() => read('nothing')), await fails(() => read('folder')), await fails(() => read('text', { start: 2, end: 1 })),
      await fails(() => write({ flags: 'wx' }, 'a')), await fails(() => read('text', { signal: AbortSignal.abort() }))];`,
  ));

test('descriptors and file handles act as in Node', (t) =>
  assertSameAsNode(
    t,
    { text: 'one\ntwo\nthree' },
    `const buffer = Buffer.alloc(4), seen = [];
    const fd = fs.openSync('text', 'r+');
    seen.push(fs.readSync(fd, buffer), fs.readSync(fd, buffer, 1, 2, 9), String(buffer), fs.writeSync(fd, 'TWO'));
    seen.push(fs.readFileSync(fd, 'utf8'), fs.readSync(fd, buffer, { length: 1 }), fs.fstatSync(fd).size);
    seen.push(await new Promise((done) => fs.read(fd, buffer, 0, 2, 0, (...results) => done(results))));
    fs.ftruncateSync(fd, 9);
    fs.closeSync(fd);
    const handle = await fs.promises.open('new', 'w+');
    await handle.writeFile('abc');
    seen.push(await handle.write('é', null, 'latin1'), (await handle.writev([buffer, buffer])).bytesWritten);
    seen.push(await handle.read(Buffer.alloc(3), 0, 3, 2), (await handle.stat()).size);
    await handle.close();
    const appending = await fs.promises.open('text', 'a');
    await appending.write('!', 0);
    await fs.promises.writeFile('parts', require('stream').Readable.from(['a', Buffer.from('b')]));
    fs.writeFileSync('parts', 'X', { flag: 'r+' });
    seen.push(await Array.fromAsync((await fs.promises.open('text')).readLines()), fs.readFileSync('parts', 'utf8'), handle.fd);
    for (const action of [() => fs.readSync(fd, buffer), () => handle.read(), () => appending.read(), () => fs.openSync('no'),
      () => fs.openSync('no', 'r+'), () => fs.openSync('text', 'wx'), () => fs.openSync('text', 'q'),
      () => fs.writeSync(fs.openSync('text'), 'a'), () => fs.readSync(fs.openSync('text'), buffer, 0, 5)]) seen.push(await fails(action));
    await appending.close();
    return seen;`,
  ));

test('a file is read in every encoding of Buffer', (t) =>
  assertSameAsNode(
    t,
    { bytes: Uint8Array.of(0xef, 0xbb, 0xbf, 0x41, 0xe2, 0x82, 0x42, 0xed, 0xa0, 0x80) },
    `fs.writeFileSync('half', 'a\\ud800');
    return [fs.readFileSync('half'), fs.readdirSync('.', 'hex'),
      await Promise.all(['utf8', 'latin1', 'binary', 'ascii', 'utf16le', 'UCS-2', 'hex', 'base64', 'base64url', 'gbk'].map(
        (encoding) => fails(() => fs.promises.readFile('bytes', { encoding }))))];`,
  ));

test('glob finds what Node finds', (t) => {
  const names = [
    'a.js',
    'b.ts',
    '.env',
    'src/c.js',
    'src/deep/d.js',
    'src/.hidden/e.js',
    'lib/f.json',
    'lib/[x].js',
    '!g',
  ];
  const patterns = [
    '*',
    '**',
    '**/*.js',
    'src/**',
    'src/*',
    '*/',
    '*/*.js',
    '{src,lib}/**/*.{js,json}',
    './?.[jt]s',
    '.*',
    '**/.hidden/*',
    'src/c.js',
    'src',
    'no/*',
    '@(a|b).*',
    'src/../lib/*',
    'lib/[[]x].js',
    '!g',
    '**/deep/**',
    ['*.js', 'a.*'],
  ];
  return assertSameAsNode(
    t,
    Object.fromEntries(names.map((name) => [name, ''])),
    `const find = (...args) => fs.globSync(...args).sort();
    return [${JSON.stringify(patterns)}.map((pattern) => [pattern, find(pattern)]),
      find('**/*.js', { cwd: 'src' }), find('**/*.js', { exclude: ['src/deep/**', 'a.js'] }), find('**/*.js', { exclude: (name) => name === 'src' }),
      fs.globSync('src/*', { withFileTypes: true }).map((entry) => [entry.name, entry.isDirectory()]).sort(),
      (await Array.fromAsync(fs.promises.glob('lib/*'))).sort(), await new Promise((done) => fs.glob('*.ts', (_, found) => done(found)))];`,
  );
});

test('links that stay inside are followed as the kernel follows them', (t) =>
  assertSameAsNode(
    t,
    { 'a/b/file': 'deep', 'a/near': 'near', near: 'top' },
    `for (const [target, name] of [['a/b', 'dir'], ['dir/file', 'chain'], ['made', 'dangling'], ['loop', 'loop'], ['../../near', 'a/b/up']]) fs.symlinkSync(target, name);
    const text = (path) => fs.readFileSync(path, 'utf8');
    const seen = [text('chain'), text('dir/../near'), text('dir/up'), text('dir/../../near'), fs.readdirSync('dir'), fs.statSync('dir').isDirectory(),
      fs.lstatSync('dir/up').isSymbolicLink(), fs.realpathSync('chain').slice(process.cwd().length), fs.existsSync('dangling'), fs.globSync('*/file')];
    for (const action of [() => text('loop'), () => text('dangling'), () => fs.writeFileSync('dangling', '', { flag: 'wx' }), () => fs.mkdirSync('dir'),
      () => text('chain/x'), () => fs.rmdirSync('dir')]) seen.push(await fails(action));
    fs.writeFileSync('chain', 'new');
    fs.appendFileSync('dangling', 'born');
    fs.mkdirSync('dir/x/y', { recursive: true });
    fs.copyFileSync('chain', 'dir/up');
    fs.renameSync('dir/x', 'dir/z');
    seen.push(fs.lstatSync('chain').isSymbolicLink(), text('a/b/file'), text('made'), text('near'));
    fs.rmSync('dir', { recursive: true });
    return [seen, fs.readdirSync('a/b')];`,
  ));

test('an absolute link is followed if it names a place in the workspace', async (t) => {
  const work = new Workspace(t);
  const file = work.put('file', 'inside');
  const targets = [
    file,
    '/workspace/file',
    `${work.root}/../outside/marker`,
    `${work.root}-other/file`,
    '../work/file',
    '../workspace/file',
  ];
  targets.forEach((target, index) => fs.symlinkSync(target, work.path(`work/${index}`)));
  const outcomes = await work.evaluate(
    `return Promise.all([0, 1, 2, 3, 4, 5].map((n) => fails(() => fs.readFile(String(n), 'utf8'))))`,
  );
  assert.deepEqual(outcomes, [
    { succeeded: 'inside' },
    { succeeded: 'inside' },
    ...Array(4).fill('EACCES'),
  ]);
});

test('no link opens .git to a change, or lets a folder be copied into itself', async (t) => {
  const work = new Workspace(t);
  work.put('repo/.git/hooks/kept', 'safe');
  work.put('plain', 'x');
  work.put('tree/leaf', 'x');
  const links = {
    door: 'repo/.git',
    hooks: 'door/hooks',
    file: 'hooks/kept',
    new: 'hooks/new',
    alias: 'tree',
  };
  for (const [name, target] of Object.entries(links))
    fs.symlinkSync(target, work.path('work', name));
  const [codes, read, copied] = await work.evaluate(`
    const codes = new Set();
    for (const path of ['file', 'new', 'hooks/kept', 'hooks/new', 'hooks/../config']) {
      const actions = [() => fs.writeFile(path, 'x'), () => fs.appendFile(path, 'x'), () => fs.copyFile('plain', path), () => fs.chmod(path, 0o777),
        () => fs.open(path, 'r+'), () => fs.truncate(path), () => fs.mkdir(path, { recursive: true })];
      if (path.includes('/')) actions.push(() => fs.rename('plain', path), () => fs.rename(path, 'out'), () => fs.rm(path), () => fs.symlink('x', path));
      for (const action of actions) codes.add(await fails(action));
    }
    return [[...codes], fs.readFileSync('file', 'utf8'), await fails(() => fs.cp('tree', 'alias/copy', { recursive: true }))];`);
  assert.deepEqual([codes, read, copied], [['EACCES'], 'safe', 'ERR_FS_CP_EINVAL']);
  assert.deepEqual(fs.readdirSync(work.path('work/repo/.git'), { recursive: true }), [
    'hooks',
    'hooks/kept',
  ]);
});

test('stream classes can be called, and inherited from, as plain functions', (t) =>
  assertSameAsNode(
    t,
    { 'in.txt': 'tea\nrye' },
    `const { Gzip, gunzipSync } = require('zlib');
    function subclassInstance(Parent, argument) {
      function Subclass() { Parent.call(this, argument); }
      require('util').inherits(Subclass, Parent);
      return new Subclass();
    }
    const { pipeline } = require('stream/promises');
    await pipeline(subclassInstance(fs.ReadStream, 'in.txt'), subclassInstance(Gzip), subclassInstance(fs.WriteStream, 'out.gz'));
    const lines = [];
    const input = fs.ReadStream('in.txt');
    for await (const line of subclassInstance(require('readline').Interface, { input })) lines.push(line);
    return [lines, input.constructor === fs.ReadStream, require('zlib').Z_MIN_CHUNK,
      gunzipSync(fs.readFileSync('out.gz')).toString()];`,
  ));

test('opendir, mkdtemp, exists and realpath.native act as in Node', (t) =>
  assertSameAsNode(
    t,
    { 'in/a.txt': 'a', 'in/deep/b.txt': 'b' },
    `const names = [];
    const dir = await fs.promises.opendir('in', { recursive: true });
    for await (const entry of dir) names.push([entry.parentPath, entry.name, entry.isFile()]);
    const deep = fs.opendirSync('in/deep');
    const read = [deep.path, (await deep.read()).name, deep.readSync(), await deep.close()];
    const made = [fs.mkdtempSync('tmp-'), await fs.promises.mkdtemp('tmp-')];
    return [names.sort(), read, await fails(() => dir.read()), await fails(() => fs.opendirSync('no')),
      made[0] !== made[1], made.map((name) => [name.length, fs.statSync(name).mode]),
      await new Promise((resolve) => fs.exists('in/a.txt', resolve)),
      fs.realpathSync.native('in/deep/..') === fs.realpathSync('in')];`,
  ));

test('calls and zlib streams work in a program that has changed the prototypes', async (t) => {
  const size = await new Workspace(t).evaluate(`const gzip = require('zlib').createGzip();
    await fs.promises.writeFile('a', 'tea');
    Object.prototype.laterTasks = [() => { throw new Error('inherited'); }];
    const writing = fs.promises.appendFile('a', 'pot');
    const written = new Promise((resolve) => gzip.write('rye', resolve));
    Array.prototype.forEach = () => { throw new Error('replaced'); };
    await Promise.all([writing, written]);
    return (await fs.promises.readFile('a')).length;`);
  assert.equal(size, 6);
});
