import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { Scratch, eventually } from '../support/hutch.mjs';
import { Workspace } from './support.mjs';

test('files are written, read, moved and removed, by promise, callback and blocking call', async (t) => {
  const work = new Workspace(t);
  const value = await work.evaluate(`
    const made = await fs.mkdir('a/b', { recursive: true });
    await fs.promises.writeFile('/workspace/a/b/one.txt', 'héllo');
    fs.appendFileSync('a/b/one.txt', ' wörld');
    await fs.copyFile('a/b/one.txt', 'a/two.txt');
    fs.renameSync('a/two.txt', 'a/three.txt');
    await fs.writeFile('bytes', Uint8Array.of(9, 0, 255, 7).subarray(1, 3));
    fs.writeFileSync('empty', '');
    fs.writeFileSync('gone', 'x');
    await fs.unlink('gone');
    const stats = fs.statSync('a/three.txt');
    return {
      made,
      text: await new Promise((done) => fs.readFile('a/three.txt', 'utf8', (_, text) => done(text))),
      bytes: [...(await fs.readFile('bytes'))],
      empty: [fs.readFileSync('empty', { encoding: 'utf-8' }), fs.readFileSync('empty').length],
      names: await fs.readdir(),
      all: fs.readdirSync('a', { recursive: true }),
      types: (await fs.readdir('a', { withFileTypes: true })).map((e) => [e.name, e.isDirectory()]),
      stats: [stats.name, stats.size, stats.isFile(), typeof stats.mtime],
      exists: [fs.existsSync('a'), fs.existsSync('gone')],
      removed: [await fs.rm('a', { recursive: true }), fs.rmSync('a', { force: true }), fs.existsSync('a')],
    };`);
  assert.deepEqual(value, {
    made: '/workspace/a',
    text: 'héllo wörld',
    bytes: [0, 255],
    empty: ['', 0],
    names: ['a', 'bytes', 'empty'],
    all: ['b', 'b/one.txt', 'three.txt'],
    types: [
      ['b', true],
      ['three.txt', false],
    ],
    stats: ['three.txt', 13, true, 'number'],
    exists: [true, false],
    removed: [null, null, false],
  });
});

test("failures have Node's own codes and words", async (t) => {
  const work = new Workspace(t);
  work.put('folder/file', 'x');
  const calls = [
    ['readFileSync', 'nothing'],
    ['readFileSync', 'folder'],
    ['readdirSync', 'folder/file'],
    ['writeFileSync', 'nothing/file', 'x'],
    ['writeFileSync', 'folder', 'x'],
    ['writeFileSync', 'folder/file', 'x', { flag: 'wx' }],
    ['writeFileSync', 'folder/file', 5],
    ['mkdirSync', 'folder'],
    ['mkdirSync', 'folder/file', { recursive: true }],
    ['mkdirSync', 'folder/file/below', { recursive: true }],
    ['rmdirSync', 'folder'],
    ['rmSync', 'nothing'],
    ['unlinkSync', 'folder'],
    ['renameSync', 'nothing', 'other'],
    ['copyFileSync', 'folder/file', 'folder/file', 1],
    ['readlinkSync', 'folder/file'],
    ['accessSync', 'nothing'],
    ['writeFileSync', 'new/', 'x'],
    ['appendFileSync', 'folder/file/', 'x'],
    ['appendFileSync', 'folder/file', 'x', { flag: 'ax' }],
    ['copyFileSync', 'folder/file', 'new/'],
    ['renameSync', 'folder/file', 'new/'],
    ['readFileSync', 'folder/file/'],
    ['unlinkSync', 'folder/file/'],
    ['mkdirSync', 'made/'],
    ['renameSync', 'made/', 'moved/'],
    ['rmdirSync', 'moved/'],
    ['statSync', ''],
    ['statSync', 'a\0b'],
    ['statSync', 'n'.repeat(300)],
  ];
  const program = `${JSON.stringify(calls)}.map(([name, ...args]) => {
    try { fs[name](...args); } catch (error) { return [name, error.code]; }
    return name;
  })`;
  const inNode = execFileSync(process.execPath, ['-p', `JSON.stringify(${program})`], {
    cwd: work.root,
  });
  assert.deepEqual(await work.evaluate(`return ${program}`), JSON.parse(inNode));
  assert.deepEqual(
    await work.evaluate(
      `return fs.readFile('no').catch((e) => [e.message, e.path, e.errno, e.syscall])`,
    ),
    ["ENOENT: no such file or directory, open 'no'", 'no', -2, 'open'],
  );
});

test('no path, link or new link leads out of the root', async (t) => {
  const work = new Workspace(t);
  fs.symlinkSync(work.marker, work.path('work/to-file'));
  fs.symlinkSync('../outside', work.path('work/to-folder'));
  fs.symlinkSync('../outside/new', work.path('work/dangling'));
  work.put('plain', 'x');
  const outcomes = await work.evaluate(`
    const outcomes = {};
    for (const path of ['../outside/marker', input.marker, '/workspace/../outside/marker', 'a/../../outside/marker',
                        'to-folder/marker', 'to-folder/new', 'to-file', 'dangling']) {
      const actions = [
        () => fs.readFile(path, 'utf8'), () => fs.stat(path), () => fs.writeFile(path, 'x'),
        () => fs.appendFile(path, 'x'), () => fs.copyFile(path, 'copy'), () => fs.copyFile('plain', path),
        () => fs.chmod(path, 0), () => fs.readdir(path), () => fs.mkdir(path + '/x', { recursive: true }),
        () => import('./' + path.replace(/^\\/(workspace.)?/, '../../')),
      ];
      if (path.includes('/')) {
        actions.push(() => fs.rm(path), () => fs.rename(path, 'moved'), () => fs.rename('plain', path),
                     () => fs.lstat(path), () => fs.symlink('plain', path));
      }
      const codes = new Set();
      for (const action of actions) codes.add(await fails(action));
      outcomes[path] = [...codes];
    }
    outcomes.links = [await fails(() => fs.symlink('../outside/marker', 'l')), await fails(() => fs.symlink(input.marker, 'l'))];
    return outcomes;`);
  for (const [path, codes] of Object.entries(outcomes)) {
    assert.deepEqual([...new Set(codes)], ['EACCES'], path);
  }
  assert.equal(fs.statSync(work.marker).mode & 0o600, 0o600);
});

test('a link can be seen and removed, and a new one means the same on the host', async (t) => {
  const work = new Workspace(t);
  work.put('a/file', 'inside');
  fs.mkdirSync(work.path('work/tree'));
  fs.symlinkSync('../../outside', work.path('work/tree/out'));
  const value = await work.evaluate(`
    await fs.mkdir('b');
    await fs.symlink('../a/file', 'b/relative');
    await fs.symlink('/workspace/a/file', 'b/absolute');
    await fs.symlink('..', 'b/up');
    await fs.symlink('up/..', 'b/twice');
    const listed = await fs.readdir('tree', { recursive: true });
    await fs.rm('tree', { recursive: true });
    return [await fs.readlink('b/relative'), (await fs.lstat('b/up')).isSymbolicLink(), listed];`);
  assert.deepEqual(value, ['../a/file', true, ['out']]);
  assert.equal(work.read('b/absolute'), 'inside');
  assert.equal(fs.realpathSync.native(work.path('work/b/twice')), work.path('work/b'));
});

test('a folder that keeps turning into a link never leads out', async (t) => {
  const work = new Workspace(t);
  work.put('real/marker', 'inside');
  fs.symlinkSync('../outside', work.path('work/link'));
  const swap = `for (;;) for (const name of ['real', 'link']) { fs.renameSync(name, 'spot'); fs.renameSync('spot', name); }`;
  const swapper = work.start(['-e', swap], { command: process.execPath, cwd: work.root });
  await eventually(() => !work.has('real') || !work.has('link'));
  const seen = await work.evaluate(`
    const seen = new Set();
    for (let i = 0; i < 500 || !seen.has('inside') || !seen.has('EACCES'); i++) {
      const read = await fails(() => fs.readFile('spot/marker', 'utf8'));
      seen.add(read.succeeded ?? read);
      await fails(() => fs.writeFile('spot/new', 'x'));
    }
    return [...seen];`);
  swapper.kill();
  // ELOOP is for a link that came between the look at the path and its opening.
  const settled = seen.filter((outcome) => outcome !== 'ENOENT' && outcome !== 'ELOOP');
  assert.deepEqual(settled.sort(), ['EACCES', 'inside']);
});

test('a FIFO is refused at once', async (t) => {
  const work = new Workspace(t);
  execFileSync('mkfifo', [work.path('work/pipe')]);
  const codes = await work.evaluate(`return Promise.all([
    () => fs.readFile('pipe'), () => fs.writeFile('pipe', 'x'), () => fs.appendFile('pipe', 'x'),
    () => fs.copyFile('pipe', 'copy'), () => fs.readdir('pipe'), () => fs.statSync('pipe').isFIFO(),
  ].map(fails))`);
  assert.deepEqual(codes, ['EINVAL', 'EINVAL', 'EINVAL', 'EINVAL', 'ENOTDIR', { succeeded: true }]);
});

test('a write past the cap is refused, and leaves the old file whole', async (t) => {
  const work = new Workspace(t);
  fs.chmodSync(work.put('file', 'old'), 0o750);
  work.put('large', 'x'.repeat(50));
  const codes = await work.evaluate(
    `await fs.writeFile('file', 'n'.repeat(60));
    return Promise.all([() => fs.writeFile('file', 'x'.repeat(41)), () => fs.appendFile('file', 'x'.repeat(41)),
      () => fs.copyFile('large', 'file'), () => fs.writeFile('rest', 'x'.repeat(40))].map(fails))`,
    { workspace: { maxWriteBytes: 100 } },
  );
  assert.deepEqual(codes, ['EDQUOT', 'EDQUOT', 'EDQUOT', {}]);
  assert.equal(work.read('file'), 'n'.repeat(60));
  assert.equal(fs.statSync(work.path('work/file')).mode & 0o777, 0o750);
  assert.deepEqual(fs.readdirSync(work.root), ['file', 'large', 'rest']);
});

test('nothing under .git changes, and no file becomes set-user-ID', async (t) => {
  const work = new Workspace(t);
  work.put('repo/.git/config', 'safe');
  work.put('script', 'x');
  const codes = await work.evaluate(`
    await fs.writeFile('.gitignore', await fs.readFile('repo/.git/config'));
    await fs.chmod('script', 0o6755);
    return Promise.all([
      () => fs.writeFile('repo/.git/config', 'x'), () => fs.appendFile('repo/x/../.GIT/config', 'x'),
      () => fs.writeFile('.git', 'gitdir: x'), () => fs.mkdir('new/.git/hooks', { recursive: true }),
      () => fs.rename('repo/.git', 'open'), () => fs.rename('script', 'repo/.git/config'),
      () => fs.copyFile('script', 'repo/.git/config'), () => fs.symlink('repo/.git', 'door'),
      () => fs.symlink('.', 'repo/.git/hooks'), () => fs.rm('repo/.git/config'), () => fs.chmod('repo/.git/config', 0),
    ].map(fails))`);
  assert.deepEqual([...new Set(codes)], ['EACCES']);
  assert.equal(work.read('repo/.git/config'), 'safe');
  assert.equal(fs.statSync(work.path('work/script')).mode & 0o7777, 0o755);
});

test('a file that an append makes gets the mode that was asked for', async (t) => {
  const work = new Workspace(t);
  await work.evaluate(`fs.appendFileSync('appended', 'x', { mode: 0o600 });
    fs.appendFileSync('appended', 'y', { mode: 0o644 });
    fs.writeSync(fs.openSync('opened', 'a', 0o600), 'xy');`);
  for (const name of ['appended', 'opened']) {
    assert.equal(fs.statSync(work.path('work', name)).mode & 0o777, 0o600);
    assert.equal(work.read(name), 'xy');
  }
});

test('--workspace and --read-only give a folder that cannot be changed', async (t) => {
  const work = new Workspace(t);
  work.put('file', 'kept');
  const code = `const fs = await import('fs/promises');
    const calls = [fs.writeFile('file', 'x'), fs.appendFile('file', 'x'), fs.mkdir('d'), fs.rm('file'), fs.unlink('file'),
      fs.rename('file', 'b'), fs.copyFile('file', 'b'), fs.symlink('file', 'b'), fs.chmod('file', 0), fs.rmdir('.')];
    return [...new Set(await Promise.all(calls.map((call) => call.catch((e) => e.code)))), await fs.readFile('file', 'utf8')]`;
  const flags = ['--workspace', 'work', '--read-only'];
  assert.deepEqual(await work.value(code, { flags }), ['EROFS', 'kept']);
});

test('file operations have caps of their own, and are not listed as calls', async (t) => {
  const work = new Workspace(t);
  work.put('file', 'x'.repeat(2000));
  const reads = `await Promise.all(Array.from({ length: 50 }, () => fs.stat('file')))`;
  const many = await work.attempt(reads, { flags: ['--max-ops', '1'] });
  assert.deepEqual([many.status, many.calls], ['ok', []]);
  assert.equal((await work.attempt(reads, { flags: ['--max-file-ops', '20'] })).limit, 'ops');
  const large = await work.attempt(`await fs.readFile('file')`, {
    flags: ['--max-output-bytes', '1500'],
  });
  assert.equal(large.limit, 'output');
});

test('without a workspace, the error says how to get one', async (t) => {
  for (const use of [`(await import('node:fs')).readFileSync('a')`, `await import('./a.js')`]) {
    const { error } = await new Scratch(t).run(use);
    assert.match(error.message, /no workspace.*"workspace".*--workspace/);
  }
});

test('a link cannot be moved to where it would lead out', async (t) => {
  const work = new Workspace(t);
  const outcomes = await work.evaluate(`
    fs.mkdirSync('a/b/c', { recursive: true });
    fs.symlinkSync('../../../outside/marker', 'a/b/c/link');
    fs.mkdirSync('d/e', { recursive: true });
    fs.symlinkSync('../near', 'd/e/link');
    return [await fails(() => fs.rename('a/b/c/link', 'a/b/link')), await fails(() => fs.rename('a/b', 'b')),
      await fails(() => fs.rename('a', 'z')), await fails(() => fs.rename('d/e', 'e'))];`);
  assert.deepEqual(outcomes.slice(0, 2), ['EACCES', 'EACCES']);
  assert.deepEqual(fs.readdirSync(work.root).sort(), ['d', 'e', 'z']);
});

test('a file is not changed through a hard link', async (t) => {
  const work = new Workspace(t);
  fs.linkSync(work.marker, work.path('work/shared'));
  const { mode } = fs.statSync(work.marker);
  const outcomes = await work.evaluate(`
    const refusals = [await fails(() => fs.appendFile('shared', 'x')), await fails(() => fs.chmod('shared', 0o777))];
    fs.writeFileSync('shared', 'own');
    fs.appendFileSync('shared', '!');
    return refusals;`);
  assert.deepEqual(outcomes, ['EMLINK', 'EMLINK']);
  assert.deepEqual([work.read('shared'), fs.statSync(work.marker).mode], ['own!', mode]);
});

test('text is written in any encoding, and realpath gives the one spelling', async (t) => {
  const work = new Workspace(t);
  const paths = await work.evaluate(`
    fs.writeFileSync('a', 'aGk=', 'base64');
    await fs.appendFile('a', '21', { encoding: 'hex' });
    return [fs.realpathSync('./a'), await fs.realpath('.'), await fails(() => fs.realpath('b'))];`);
  assert.deepEqual(paths, ['/workspace/a', '/workspace', 'ENOENT']);
  assert.equal(work.read('a'), 'hi!');
});

test('cp copies files, folders and links, and fails with the codes of Node', async (t) => {
  const work = new Workspace(t);
  for (const name of ['a', 'deep/b', 'skipped']) work.put(`from/${name}`, name);
  work.put('kept/a', 'old');
  fs.symlinkSync('deep/b', work.path('work/from/link'));
  const codes = await work.evaluate(`
    await fs.promises.cp('from', 'new/all', { recursive: true, filter: async (path) => path !== 'from/skipped' });
    fs.cpSync('from/', 'kept', { recursive: true, force: false });
    await new Promise((done) => fs.cp('from/a', 'one', done));
    fs.cpSync('from/deep/b', 'one');
    return Promise.all([
      ['from', 'x'], ['from', 'from/deep/x', { recursive: true }], ['one', './one'], ['from', 'one', { recursive: true }],
      ['one', 'from'], ['from/a', 'one', { force: false, errorOnExist: true }], ['nothing', 'x'],
      ['one', '.git/config'], ['one', input.marker], [input.marker, 'x'],
    ].map((args) => fails(() => fs.cp(...args))));`);
  assert.deepEqual(fs.readdirSync(work.path('work/new/all')), ['a', 'deep', 'link']);
  assert.equal(fs.readlinkSync(work.path('work/new/all/link')), 'deep/b');
  assert.deepEqual(
    ['new/all/link', 'kept/a', 'kept/skipped', 'one'].map((name) => work.read(name)),
    ['deep/b', 'old', 'skipped', 'deep/b'],
  );
  assert.deepEqual(codes, [
    ...[
      'EISDIR',
      'CP_EINVAL',
      'CP_EINVAL',
      'CP_DIR_TO_NON_DIR',
      'CP_NON_DIR_TO_DIR',
      'CP_EEXIST',
    ].map((code) => `ERR_FS_${code}`),
    ...['ENOENT', 'EACCES', 'EACCES', 'EACCES'],
  ]);
});

test('stat gives the times that Node gives', async (t) => {
  const work = new Workspace(t);
  const file = work.put('file', 'x');
  fs.utimesSync(file, 1000, 2000);
  const stats = await work.evaluate(`return fs.statSync('file')`);
  const { birthtimeMs, ctimeMs } = fs.statSync(file);
  assert.deepEqual([stats.atimeMs, stats.mtimeMs], [1e6, 2e6]);
  assert.ok(Math.abs(stats.birthtimeMs - (birthtimeMs || ctimeMs)) < 0.01, `${stats.birthtimeMs}`);
});
