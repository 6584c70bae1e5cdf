// What a command may not do to the workspace: change a repository's config or hooks, leave a
// set-group-ID file, or fill the disk.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { program } from '../support/hutch.mjs';
import { asOrdinaryUser, Workspace } from './support.mjs';

const isRoot = process.getuid() === 0;
const open = (t) => new Workspace(t, { 'ws:container': {}, 'ws:git': {} });

/** Those of the commands that succeed. */
function succeeding(work, commands, options) {
  return work.evaluate(
    `const passed = [];
    for (const [command, cwd] of ${JSON.stringify(commands.map((each) => [each].flat()))})
      if ((await exec(command, { cwd })).exitCode === 0) passed.push(command);
    return passed;`,
    options,
  );
}

for (const user of isRoot ? ['root', 'an ordinary user'] : ['an ordinary user']) {
  test(`a command cannot change the config or hooks of a repository, for ${user}`, async (t) => {
    const work = open(t);
    work.repository('.', { 'a.txt': 'a' });
    work.repository('deep/repo', { 'b.txt': 'b' });
    work.git(
      '.',
      '-c',
      'protocol.file.allow=always',
      'submodule',
      '-q',
      'add',
      './deep/repo',
      'sub',
    );
    work.git('.', 'worktree', 'add', '-q', 'linked');
    fs.rmSync(work.path('work/deep/repo/.git/hooks'), { recursive: true });
    work.repository('odd', { 'scripts/c.txt': 'c' });
    fs.rmSync(work.path('work/odd/.git/hooks'), { recursive: true });
    fs.symlinkSync('../scripts', work.path('work/odd/.git/hooks'));
    const files = ['.git/config', 'deep/repo/.git/config', '.git/modules/sub/config', 'sub/.git'];
    const before = files.map((name) => work.read(name));

    const changes = [
      ...files.map((name) => `echo x >> ${name}`),
      ['echo x >> config', '.git'],
      ['git config core.fsmonitor x', 'deep/repo'],
      'echo x > new && mv new .git/config',
      'ln .git/config alias',
      'echo x > .git/hooks/pre-commit',
      'mkdir -p deep/repo/.git/hooks && echo x > deep/repo/.git/hooks/pre-commit',
      'echo x > .git/modules/sub/hooks/pre-commit',
      'mv .git/hooks .git/old',
      'rm odd/.git/hooks',
      'echo ../other > .git/commondir',
      'echo ../other > .git/worktrees/linked/commondir',
      'mv .git .old',
      'mv deep moved',
      'chmod 0 deep; false',
      'chmod 755 deep; echo x >> deep/repo/.git/config',
    ];
    const options = isRoot && user !== 'root' ? await asOrdinaryUser(work) : {};
    assert.deepEqual(await succeeding(work, changes, options), []);
    fs.chmodSync(work.path('work/deep'), 0o755);
    assert.deepEqual(
      files.map((name) => work.read(name)),
      before,
    );
    assert.ok(!work.has('.git/commondir'));
  });
}

test('git still works in a command, and a new repository is its own', async (t) => {
  const work = open(t);
  work.repository('repo', { 'a.txt': 'a' });
  const env = 'export EMAIL=a@example.com GIT_AUTHOR_NAME=A GIT_COMMITTER_NAME=A';
  const { stdout, stderr } = await work.evaluate(`return exec(\`set -e; ${env}; cd repo
    git checkout -qb next; echo b > b.txt; git add .; git commit -qm Second
    echo c > a.txt; git stash -q; git gc -q; git worktree add -q ../other main
    git log --format=%s; git rev-parse --show-toplevel
    git init -q ../new; git -C ../new config user.name B; echo done\`)`);
  assert.deepEqual([stdout, stderr], ['Second\nFirst\n/workspace/repo\ndone\n', '']);
  assert.equal(work.git('repo', 'log', '-1', '--format=%s'), 'Second\n');
});

test('ws:git changes a config only while no command is running', async (t) => {
  const work = open(t);
  work.repository('.', { 'a.txt': 'a' });
  const exitCodes = await work.evaluate(`
    const setName = async (name) => (await cli('.', 'config', 'user.name', name)).exitCode;
    const command = exec('touch started; until [ -e go ]; do sleep 0.01; done; echo x >> .git/config');
    while (!fs.existsSync('started')) await new Promise((resolve) => setTimeout(resolve, 5));
    const [during, status] = [await setName('During'), (await cli('.', 'status')).exitCode];
    fs.writeFileSync('go', '');
    return [during !== 0, status, (await command).exitCode, await setName('After')];`);
  assert.deepEqual(exitCodes, [true, 0, 1, 0]);
  assert.equal(work.git('.', 'config', '--local', 'user.name'), 'After\n');
});

test('a command that is cut off leaves no trace in a repository', async (t) => {
  const work = open(t);
  work.repository('.', { 'a.txt': 'a' });
  const before = fs.readdirSync(work.path('work/.git'));
  const result = await work.attempt(
    `exec('exec >&- 2>&-; touch started; while :; do echo x > .git/commondir; done');
    while (!fs.existsSync('started')) await new Promise((resolve) => setTimeout(resolve, 5));
    while (true);`,
    { config: { caps: { busyMs: 300 } } },
  );
  assert.deepEqual([result.status, work.has('started')], ['limit', true]);
  assert.deepEqual(fs.readdirSync(work.path('work/.git')), before);
});

test('in a set-group-ID workspace, folders keep that bit and files do not', async (t) => {
  const work = open(t);
  const commands = ['mkdir d && touch d/f && chmod u+w d', 'cp -a d e', 'chmod g+s d/f'];
  assert.deepEqual(await succeeding(work, commands), commands.slice(0, 2));

  fs.chmodSync(work.root, 0o2775);
  assert.deepEqual(await succeeding(work, ['rm -r d e', ...commands, 'chmod u+s d/f']), [
    'rm -r d e',
    ...commands,
  ]);
  const hasBit = (name) => Boolean(fs.statSync(work.path('work', name)).mode & 0o2000);
  assert.deepEqual(['d', 'e', 'd/f'].map(hasBit), [true, true, false]);
});

test('a command is killed once it has written maxWriteBytes in all', async (t) => {
  const work = open(t);
  const [filled, allocated] = await work.evaluate(
    `return [await exec('for n in $(seq 2000); do head -c 500000 /dev/zero > $n; done'),
      await exec('fallocate -l 1000000 big')]`,
    { workspace: { maxWriteBytes: 2_000_000 } },
  );
  assert.deepEqual([filled.killed, filled.exitCode], ['disk', 137]);
  assert.match(allocated.stderr, /not supported/);
});

test('commands leave a reserve on the disk, and can still make room', async (t) => {
  const work = open(t);
  const code = `import { exec } from 'ws:container';
    const fill = (name) => exec('for n in $(seq 2000); do head -c 100000 /dev/zero > ' + name + '$n; done');
    const killed = [(await fill('a')).killed, (await fill('b')).killed];
    const free = Number((await exec('stat -fc %a .')).stdout);
    return [killed, free > 0, (await exec('rm a* && head -c 10 /dev/zero > c')).exitCode];`;
  const config = work.write('hutch.json', {
    workspace: { root: 'work' },
    modules: { 'ws:container': {} },
  });
  // A small file system of the test's own, in a namespace.
  const namespace = '--dev-bind / / --unshare-user --uid 1000 --gid 1000 --size 100000000 --tmpfs';
  const args = [...namespace.split(' '), work.root, program, 'run', '--config', config, '-'];
  const { stdout, stderr } = await work.exec(args, { command: 'bwrap', stdin: code });
  assert.deepEqual(JSON.parse(stdout || 'null'), [['disk', 'disk'], true, 0], stderr);
});
