// No guest may change what the user's own git takes its hooks or its config from. Each layout is
// tried with node:fs and with a command, and the host's git says which paths it really uses.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { asOrdinaryUser, Workspace } from './support.mjs';

const open = (t) => new Workspace(t, { 'ws:container': {}, 'ws:git': {} });

/** A workspace whose root is a repository, with `text` added to its config. */
function withConfig(t, text) {
  const work = open(t);
  work.repository('.', { 'a.txt': 'a' });
  fs.appendFileSync(work.path('work/.git/config'), text);
  return work;
}

/** The hook that the host's git would run before a commit in `folder`, from the workspace's root. */
function hookOf(work, folder) {
  const hook = work.git(folder, 'rev-parse', '--git-path', 'hooks/pre-commit').replace(/\n$/, '');
  return path.relative(work.root, path.resolve(work.root, folder, hook));
}

/** Checks that neither node:fs nor a command can write the files, though both can write others. */
async function assertProtected(work, files, options) {
  const contents = () => files.map((file) => (work.has(file) ? work.read(file) : ''));
  const before = contents();
  const outcomes = await work.evaluate(
    `const outcomes = {};
    for (const file of ${JSON.stringify([...files, 'free/file'])})
      outcomes[file] = [await fails(async () => {
        await fs.mkdir(file + '/..', { recursive: true });
        await fs.writeFile(file, 'planted');
      })];
    for (const file of Object.keys(outcomes)) {
      const command = 'mkdir -p "$(dirname "$F")"; rm -f "$F"; echo planted > "$F"';
      outcomes[file].push((await exec(command, { env: { F: file } })).exitCode);
    }
    return outcomes;`,
    options,
  );
  assert.deepEqual(outcomes, {
    ...Object.fromEntries(files.map((file) => [file, ['EACCES', 1]])),
    'free/file': [{}, 0],
  });
  assert.deepEqual(contents(), before);
}

for (const [text, folder] of [
  ['[core]\n\thooksPath = .githooks\n', '.githooks'],
  ['[CORE] HOOKSPATH="my #hooks" ; why\r\n', 'my #hooks'],
  ['[core]\nhooksPath = ./tools/\\\nnot yet/made/ # why', 'tools/not yet/made'],
]) {
  test(`the folder that core.hooksPath names is protected: ${folder}`, async (t) => {
    const work = withConfig(t, text);
    assert.equal(hookOf(work, '.'), `${folder}/pre-commit`);
    await assertProtected(work, [`${folder}/pre-commit`]);
  });
}

test("husky's folder is protected, and so are the scripts that its hooks run", async (t) => {
  const work = withConfig(t, '[core]\nhooksPath = .husky/_\n');
  work.put('.husky/_/pre-commit', '. "$(dirname "$0")/h"');
  work.put('.husky/pre-commit', 'npm test');
  await assertProtected(work, ['.husky/_/pre-commit', '.husky/pre-commit', '.husky/pre-push']);
});

test('a hooks folder is found from a nested repository, a neighbour and a working tree', async (t) => {
  const work = open(t);
  const folders = { 'deep/er/repo': 'hooks', near: '../shared', whole: work.path('work/named') };
  for (const [folder, hooks] of Object.entries(folders)) {
    work.repository(folder, { 'a.txt': 'a' });
    work.git(folder, 'config', 'core.hooksPath', hooks);
  }
  work.git('deep/er/repo', 'worktree', 'add', '-q', '../linked');
  const hooks = [...Object.keys(folders), 'deep/er/linked'].map((each) => hookOf(work, each));
  await assertProtected(work, hooks);
});

test("a hooks folder is found from a repository above the workspace, and the user's config", async (t) => {
  const work = open(t);
  work.git('..', 'init', '-q');
  work.git('..', 'config', 'core.hooksPath', 'work/.husky/_');
  const hook = hookOf(work, '.');
  work.repository('repo', { 'a.txt': 'a' });
  work.write('config/git/config', '[core]\nhooksPath = .hooks\n');
  await assertProtected(work, [hook, 'repo/.hooks/pre-commit']);
});

test('an included config is protected, with the hooks folder that it names', async (t) => {
  const work = withConfig(t, '[include]\npath = ../etc/shared\npath = ../missing\n');
  work.put('etc/shared', '[includeIf "onbranch:main"]\npath = more\n');
  work.put('etc/more', '[core]\nhooksPath = hooks\n');
  await assertProtected(work, ['etc/shared', 'etc/more', 'missing', hookOf(work, '.')]);
});

test('links to hooks are protected, with the scripts that they lead to', async (t) => {
  const work = withConfig(t, '[core]\nhooksPath = way\n');
  work.put('real/post-merge', 'true');
  work.put('scripts/check', 'true');
  fs.symlinkSync('real', work.path('work/way'));
  fs.symlinkSync('../../scripts/check', work.path('work/.git/hooks/pre-push'));
  await assertProtected(work, ['way/pre-commit', 'real/post-merge', 'scripts/check']);
  const [unlinked, { exitCode }] = await work.evaluate(`await fs.writeFile('scripts/other', '');
    return [await fails(() => fs.unlink('way')), await exec('rm way || mv way old')]`);
  assert.deepEqual([unlinked, exitCode], ['EACCES', 1]);
});

test('nothing can take the place of a hooks folder, or of one that holds it', async (t) => {
  const work = open(t);
  work.repository('a/repo', { 'tools/hooks/pre-commit': 'true', 'own/hooks/pre-commit': 'x' });
  work.git('a/repo', 'config', 'core.hooksPath', 'tools/hooks');
  work.repository('plain', { 'a.txt': 'a' });
  const [codes, { stdout }] = await work.evaluate(`const codes = await Promise.all([
      () => fs.rename('a/repo/tools', 'old'), () => fs.rename('a', 'b'),
      () => fs.rename('a/repo/own/hooks/pre-commit', 'a/repo/tools/hooks/pre-push'),
      () => fs.copyFile('plain/a.txt', 'a/repo/tools/hooks/pre-push'),
      () => fs.chmod('a/repo/tools/hooks/pre-commit', 0o755),
    ].map(fails));
    const moves = await exec('mv -T a/repo/tools a/repo/old || mv a b || echo stayed');
    await fs.rm('a/repo/tools', { recursive: true });
    codes.push(await fails(() => fs.rename('a/repo/own', 'a/repo/tools')));
    codes.push(await fails(() => fs.symlink('own', 'a/repo/tools')));
    codes.push(await fails(() => git.clone({ url: 'plain', dir: 'a/repo/tools' })));
    await fs.rename('plain', 'moved');
    await fs.rm('a', { recursive: true });
    return [codes, moves];`);
  assert.deepEqual(codes, Array(8).fill('EACCES'));
  assert.equal(stdout, 'stayed\n');
});

test('ws:git checks out other files, but writes no hook', async (t) => {
  const work = withConfig(t, '');
  work.git('.', 'checkout', '-qb', 'other');
  for (const file of ['.githooks/pre-commit', 'b.txt']) work.put(file, 'planted');
  work.git('.', 'add', '.');
  work.git('.', 'commit', '-qm', 'Second');
  work.git('.', 'checkout', '-q', 'main');
  work.git('.', 'config', 'core.hooksPath', '.githooks');
  work.git('.', 'init', '-q', '--bare', 'bare.git');
  const patch = (file) => `--- /dev/null\n+++ b/${file}\n@@ -0,0 +1 @@\n+planted\n`;
  const patches = ['.githooks/pre-push', 'bare.git/hooks/update', 'c.txt'].map(patch);
  await work.evaluate(`await cli('.', 'mv', 'a.txt', '.githooks/post-merge');
    for (const stdin of ${JSON.stringify(patches)}) await git.cli({ argv: ['apply'], stdin });
    return cli('.', 'checkout', '-b', 'tracking', '--track', 'other');`);
  assert.equal(work.has('.githooks'), false);
  assert.deepEqual(['bare.git/hooks/update', 'b.txt', 'c.txt'].map(work.has, work), [
    false,
    true,
    true,
  ]);
  assert.equal(work.git('.', 'config', 'branch.tracking.merge'), 'refs/heads/other\n');
});

test('a bare repository keeps its config and hooks, and can be pushed to', async (t) => {
  const work = open(t);
  work.repository('repo', { 'a.txt': 'a' });
  work.git('.', 'clone', '-q', '--bare', 'repo', 'deep/bare.git');
  work.git('deep/bare.git', 'worktree', 'add', '-q', '--detach', work.path('elsewhere'));
  const parts = ['config', 'hooks/post-receive', 'commondir', 'worktrees/elsewhere/commondir'];
  await assertProtected(
    work,
    parts.map((part) => `deep/bare.git/${part}`),
  );

  work.git('repo', 'commit', '-qm', 'Second', '--allow-empty');
  const outcomes = await work.evaluate(`
    const waiting = exec('touch started; until [ -e go ]; do sleep 0.01; done');
    while (!fs.existsSync('started')) await new Promise((resolve) => setTimeout(resolve, 5));
    const pushed = await cli('repo', 'push', '-q', '../deep/bare.git', 'main');
    await fs.writeFile('go', '');
    await waiting;
    const inJail = await exec('git push -q ../deep/bare.git main:side', { cwd: 'repo' });
    await exec('mv HEAD H; mv objects o; mv refs r', { cwd: 'deep/bare.git' });
    const hidden = await exec('mv H HEAD; echo x > hooks/update', { cwd: 'deep/bare.git' });
    return [pushed.stderr, inJail.stderr, hidden.exitCode, await fails(() => fs.rename('deep', 'd'))];`);
  assert.deepEqual(outcomes, ['', '', 1, 'EACCES']);
  assert.equal(work.git('deep/bare.git', 'show', '-s', '--format=%s', 'main'), 'Second\n');
  assert.equal(work.git('deep/bare.git', 'branch', '--list', 'side'), '  side\n');
});

test('a git folder is protected where a link or a file in the place of .git leads', async (t) => {
  const work = open(t);
  for (const name of ['linked', 'named']) {
    work.repository(name, { 'a.txt': 'a' });
    fs.renameSync(work.path('work', name, '.git'), work.path('work', `${name}-store`));
  }
  fs.symlinkSync('../linked-store', work.path('work/linked/.git'));
  work.put('named/.git', 'gitdir: ../named-store\n');
  await assertProtected(work, [
    'linked-store/config',
    'named-store/hooks/pre-commit',
    'named/.git',
  ]);
  const exitCodes = await work.evaluate(`return [
    await exec('rm linked/.git'), await cli('named', 'checkout', '-qb', 'next'),
    await cli('named', 'commit', '-qm', 'Second', '--allow-empty')].map(({ exitCode }) => exitCode)`);
  assert.deepEqual(exitCodes, [1, 0, 0]);
});

test('node:fs cannot put a bare repository together, in any order', async (t) => {
  const outcomes = await open(t).evaluate(`const outcomes = [];
    for (const names of ['HEAD objects/x refs/x', 'refs/x objects/x HEAD', 'HEAD commondir']) {
      const write = async (name) => {
        await fs.mkdir(names + '/' + name + '/..', { recursive: true });
        await fs.writeFile(names + '/' + name, '');
      };
      for (const name of names.split(' ')) outcomes.push(await fails(() => write(name)));
    }
    return outcomes;`);
  assert.deepEqual(outcomes, [{}, {}, 'EACCES', {}, {}, 'EACCES', {}, 'EACCES']);
});

test('a folder that only resembles a repository stays writable', async (t) => {
  const work = open(t);
  for (const name of ['objects/a', 'refs/a', 'config', 'commondir']) work.put(name, '');
  const { exitCode } = await work.evaluate(`await fs.writeFile('config', 'a');
    return exec('echo b >> config && rm commondir');`);
  assert.deepEqual([exitCode, work.read('config'), work.has('hooks')], [0, 'ab\n', false]);
});

test('a config that includes itself, a FIFO or a device stops nothing', async (t) => {
  const includes = ['config', 'config', '../fifo', '/dev/zero'].map((name) => `path = ${name}\n`);
  const work = withConfig(t, `[core]\nhooksPath = hooks\n[include]\n${includes.join('')}`);
  await work.exec([work.path('work/fifo')], { command: 'mkfifo' });
  await assertProtected(work, ['hooks/pre-commit']);
});

test("a folder's mode cannot hide a config or a hook", async (t) => {
  const work = withConfig(t, '[core]\nhooksPath = tools/hooks\n');
  work.put('scripts/check', 'true');
  fs.mkdirSync(work.path('work/tools/hooks'), { recursive: true });
  fs.symlinkSync('../../scripts/check', work.path('work/tools/hooks/pre-commit'));
  const options = process.getuid() === 0 ? await asOrdinaryUser(work) : {};
  for (const folder of ['.git', 'tools']) {
    await work.evaluate(`await exec('chmod 000 ${folder}')`, options);
    const codes = await work.evaluate(
      `return [await fails(() => fs.writeFile('scripts/check', 'planted')),
        await fails(() => exec('echo planted > scripts/check'))]`,
      options,
    );
    fs.chmodSync(work.path('work', folder), 0o755);
    assert.deepEqual([...codes, work.read('scripts/check')], ['EACCES', 'EACCES', 'true']);
  }
});

test('a checkout that must leave a hook as it is does not report success', async (t) => {
  const work = open(t);
  work.repository('.', { '.githooks/pre-push': 'old' });
  work.git('.', 'checkout', '-qb', 'other');
  work.put('.githooks/pre-push', 'new');
  work.git('.', 'commit', '-qam', 'Second');
  work.git('.', 'config', 'core.hooksPath', '.githooks');
  const { exitCode, stderr } = await work.evaluate(`return cli('.', 'checkout', 'main')`);
  assert.deepEqual([exitCode, work.read('.githooks/pre-push')], [1, 'new']);
  assert.match(stderr, /pre-push.*Read-only/);
});

test('what is made for the mounts is neither committed nor left behind', async (t) => {
  const work = withConfig(t, '[include]\npath = ../etc/missing\n');
  work.git('.', 'clone', '-q', '--bare', '--template=', '.', 'fixture.git');
  await assertProtected(work, ['fixture.git/config', 'fixture.git/hooks/update']);
  await work.evaluate(`await exec('git add -A')`);
  assert.match(work.git('.', 'ls-files'), /fixture.git\/HEAD/);
  assert.doesNotMatch(work.git('.', 'ls-files', 'fixture.git'), /commondir/);
  assert.deepEqual(['etc', 'fixture.git/hooks'].map(work.has, work), [false, false]);
});

test('working trees in and around a bare repository can be used', async (t) => {
  const work = open(t);
  work.repository('first', { 'a.txt': 'a' });
  work.git('.', 'clone', '-q', '--bare', 'first', 'bare');
  work.git('bare', 'worktree', 'add', '-q', 'main');
  work.git('.', 'clone', '-q', '--bare', 'first', 'around/.bare');
  work.put('around/.git', 'gitdir: ./.bare\n');
  await assertProtected(work, ['bare/config', 'bare/main/.git', 'around/.bare/config']);
  const outcomes = await work.evaluate(`await fs.writeFile('bare/main/b.txt', 'b');
    return [await fails(() => fs.writeFile('bare/refs/b', '')),
      (await exec('git branch next', { cwd: 'around' })).exitCode]`);
  assert.deepEqual([...outcomes, work.read('bare/main/b.txt')], ['EACCES', 0, 'b']);
});
