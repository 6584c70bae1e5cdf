import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { eventually } from '../support/hutch.mjs';
import { Workspace, serve } from './support.mjs';

function withRepository(t, settings = {}) {
  const work = new Workspace(t, { 'ws:git': settings });
  work.repository('repo', { 'a.txt': 'one\n', 'old.txt': 'old\n', 'docs/b.txt': 'two\n' });
  return work;
}

/** Git's plain HTTP protocol, for `repo`. */
function serveRepository(work, request, response) {
  const file = work.path('work/repo/.git', request.url.split('?')[0]);
  if (fs.existsSync(file)) response.end(fs.readFileSync(file));
  else response.writeHead(404).end();
}

test('status, diff and log describe a repository, even a read-only one', async (t) => {
  const work = withRepository(t);
  work.put('repo/a.txt', 'one\nmore\n');
  work.put('repo/new dir/é "q".txt', 'new');
  work.git('repo', 'rm', '-q', 'old.txt');
  const value = await work.evaluate(
    `const dir = 'repo';
    return [await git.status({ dir }), await git.diff({ dir, paths: ['a.txt'] }), await git.log({ dir }),
      await fails(() => cli(dir, 'status')), await fails(() => git.clone({ url: dir, dir: 'copy' }))]`,
    { flags: ['--read-only'] },
  );
  const [status, diff, [commit, ...older], ...changes] = value;
  assert.deepEqual(status, [
    { path: 'a.txt', index: ' ', worktree: 'M' },
    { path: 'old.txt', index: 'D', worktree: ' ' },
    { path: 'new dir/é "q".txt', index: ' ', worktree: '?' },
  ]);
  assert.equal(diff, work.git('repo', 'diff', 'HEAD', '--', 'a.txt'));
  assert.deepEqual(
    [commit.oid, commit.message, commit.parent, older],
    [work.git('repo', 'rev-parse', 'HEAD').trim(), 'First\n', [], []],
  );
  assert.deepEqual(commit.author, {
    name: 'Ada',
    email: 'ada@example.com',
    timestamp: 1700000000,
    timezoneOffset: -90,
  });
  assert.deepEqual(changes, ['EROFS', 'EROFS']);
});

test('cli runs real git, and a failure is a result', async (t) => {
  const work = new Workspace(t, { 'ws:git': {} });
  const value = await work.evaluate(`
    const notYet = await fails(() => git.status());
    await cli('.', 'init', 'fresh');
    const empty = await git.log({ dir: 'fresh' });
    await fs.writeFile('fresh/f', 'x');
    await git.cli({ argv: ['-C', 'fresh', 'add', '.'] });
    await git.cli({ argv: ['commit', '-F', '-'], cwd: 'fresh', stdin: 'Nameless' });
    await cli('fresh', 'config', 'user.name', 'Grace');
    await git.cli({ argv: ['-c', 'user.email=g@x', 'commit', '--allow-empty', '-m', 'Named'], cwd: 'fresh', env: { GIT_COMMITTER_NAME: 'Kay' } });
    const log = await git.log({ dir: 'fresh' });
    return { notYet, empty, bad: (await cli('fresh', 'checkout', 'nothing')).exitCode, linked: log[0].parent[0] === log[1].oid,
      log: log.map((c) => [c.message, c.author.name, c.author.email, c.committer.name].join()) };`);
  assert.match(value.notYet, /not a git repository/);
  assert.deepEqual([value.empty, value.bad, value.linked], [[], 1, true]);
  assert.deepEqual(value.log, ['Named\n,Grace,g@x,Kay', 'Nameless\n,hutch,hutch@localhost,hutch']);
});

test('clone is shallow unless told, and can take a branch or some paths', async (t) => {
  const work = withRepository(t);
  work.git('repo', 'branch', 'early');
  work.git('repo', 'commit', '-qm', 'Second', '--allow-empty');
  const value = await work.evaluate(`
    const history = async (dir, options) => {
      await git.clone({ url: '/workspace/repo', dir, ...options });
      return (await git.log({ dir })).map(({ message }) => message.trim()).join();
    };
    return [await history('shallow'), await history('a/full', { depth: 0 }), await history('old', { ref: 'early' }),
      await history('part', { paths: ['docs'] }), await fs.readdir('part'), await git.status({ dir: 'part' })];`);
  assert.deepEqual(value, ['Second', 'Second,First', 'First', 'Second', ['.git', 'docs'], []]);
});

test('no path argument reaches outside', async (t) => {
  const work = withRepository(t);
  fs.symlinkSync('../outside', work.path('work/door'));
  const outcomes = await work.evaluate(`
    const attempts = [
      () => cli('.', 'init', input.outside + '/made'), () => cli('.', 'init', 'door/made'),
      () => cli('.', 'clone', 'repo', '../outside/made'), () => cli('repo', 'hash-object', input.marker),
      () => cli('.', 'diff', '--no-index', input.marker, 'repo/a.txt'), () => cli('repo', 'commit', '--allow-empty', '-F', input.marker),
      () => cli('door', 'init'), () => cli('..', 'init'), () => git.cli({ argv: ['-C', input.outside, 'init'] }),
      () => git.clone({ url: 'repo', dir: input.outside + '/made' }), () => git.status({ dir: '../outside' }),
    ];
    const outcomes = [];
    for (const attempt of attempts) outcomes.push(await fails(attempt));
    return outcomes;`);
  for (const outcome of outcomes)
    assert.notEqual(outcome.succeeded?.exitCode, 0, JSON.stringify(outcome));
  assert.deepEqual(outcomes.slice(-5), ['ELOOP', 'EACCES', 'EACCES', 'EACCES', 'EACCES']);
});

test('hooks do not run, and what a config runs stays in the jail', async (t) => {
  const work = withRepository(t);
  const reach = (name) =>
    `touch /workspace/${name}; cat ${work.marker}; echo x >> ${work.marker}; true`;
  work.git('.', 'init', '-q', '--bare', 'bare.git');
  for (const hook of ['repo/.git/hooks/pre-commit', 'bare.git/hooks/pre-receive']) {
    fs.chmodSync(work.put(hook, `#!/bin/sh\n${reach('hook-ran')}\n`), 0o755);
  }
  work.git('repo', 'config', 'filter.reach.clean', reach('filter-ran'));
  work.put('repo/.gitattributes', 'new filter=reach\n');
  work.put('repo/new', 'x');
  const results =
    await work.evaluate(`return [await cli('repo', 'add', 'new'), await cli('repo', 'commit', '-m', 'x'),
    await cli('repo', 'push', '../bare.git', 'main'), await cli('repo', 'show', 'HEAD:new')]`);
  assert.deepEqual(
    results.map(({ exitCode }) => exitCode),
    [0, 0, 0, 0],
  );
  assert.deepEqual([work.has('filter-ran'), work.has('hook-ran')], [true, false]);
});

test('nothing that names a program can be set, or written into .git', async (t) => {
  const work = withRepository(t);
  const before = work.read('repo/.git/config');
  const lines = [
    ...[
      'core.fsmonitor',
      'CORE.HooksPath',
      'core.sshCommand',
      'alias.st',
      'include.path',
      'filter.a.clean',
      'credential.helper',
      'remote.o.uploadpack',
      'diff.a.textconv',
    ].map((key) => `config ${key} x`),
    'config --add core.pager x',
    'config core.pager --get',
    'config set core.pager x',
    'config -f .git/config a.b c',
    'config --rename-section user core',
    'config --edit',
    'config remote.o.url ext::x',
    'remote add o ext::x',
    '-c core.pager=x log',
    '--exec-path=. status',
    '--git-dir=x status',
    '-C . -C . status',
    'clone -c core.pager=x . c',
    'clone -qu x . c',
    'clone --conf=a.b=c . c',
    'clone . .git/hooks/c',
    'clone --bran main .',
    'init --templ=docs',
    'init --separate-git-dir=open',
    'fetch --upload-pack=x .',
    'push --no-receive-pack .',
    'log --output=.git/config',
    'rebase -x x HEAD',
    'rebase -s x/y HEAD',
    'pull --rebase -qsx/y . main',
    'cherry-pick --strategy=x/y HEAD',
    'revert --strat x/y HEAD',
    'symbolic-ref config refs/heads/main',
    'symbolic-ref -m refs/why hooks/x refs/heads/main',
    'symbolic-ref refs/x hooks/x',
    'update-ref commondir HEAD',
    'update-ref --stdin',
    'submodule foreach x',
    'bisect run x',
  ];
  const messages = await work.evaluate(`return Promise.all([
    ...${JSON.stringify(lines)}.map((line) => fails(() => cli('repo', ...line.split(' ')))),
    fails(() => git.cli({ argv: ['status'], env: { GIT_CONFIG_COUNT: '0' } })),
    fails(() => git.diff({ dir: 'repo', ref: '--output=x' })),
  ])`);
  messages.forEach((message, index) =>
    assert.match(String(message), /not allowed|refusing|cannot start with/, lines[index]),
  );
  assert.equal(work.read('repo/.git/config'), before);
});

test('refs can be set, and a merge can choose its strategy', async (t) => {
  const results = await withRepository(t).evaluate(`return [
    await cli('repo', 'update-ref', '-m', 'why', 'refs/heads/side', 'main'),
    await cli('repo', 'symbolic-ref', 'HEAD', 'refs/heads/side'),
    await cli('repo', 'merge', '-s', 'ours', 'main'),
    await cli('repo', 'symbolic-ref', '--short', 'HEAD')]`);
  for (const { exitCode, stderr } of results) assert.equal(exitCode, 0, stderr);
  assert.equal(results.at(-1).stdout, 'side\n');
});

test('no repository is made under .git by way of a link', async (t) => {
  const work = withRepository(t);
  fs.symlinkSync('.git/hooks', work.path('work/repo/link'));
  const codes = await work.evaluate(`return Promise.all([
    () => git.clone({ url: 'repo', dir: 'repo/link/made' }),
    () => cli('repo', 'clone', '.', 'link/made', '--quiet'),
    () => cli('repo', 'clone', '.', 'new/../link/../made'),
    () => cli('.', 'init', '/workspace/repo/link/made'),
    () => cli('repo', 'init', '/proc/self/cwd/link/made'),
    () => cli('repo', 'init', '/usr/../workspace/repo/link/made'),
  ].map(fails))`);
  assert.deepEqual(codes, ['ELOOP', 'ELOOP', 'ELOOP', 'ELOOP', 'EACCES', 'EACCES']);
  assert.deepEqual([work.has('repo/.git/hooks/made'), work.has('repo/.git/made')], [false, false]);
});

test('git mv moves files and links, but nothing into .git', async (t) => {
  const work = withRepository(t);
  fs.symlinkSync('.git/hooks', work.path('work/repo/link'));
  work.git('repo', 'add', 'link');
  const [refusals, moves] = await work.evaluate(`return [
    await Promise.all([
      ['a.txt', '.git/hooks/made'], ['a.txt', 'link/made'], ['a.txt', 'link/', '-f'], ['--', 'a.txt', 'docs/../link/made'],
      ['link/x', 'taken'], ['a.txt', '/workspace/repo/link/made'],
    ].map((words) => fails(() => cli('repo', 'mv', ...words)))),
    [await cli('repo', 'mv', 'a.txt', 'old.txt', 'docs'), await cli('repo', 'mv', '-v', 'link', 'renamed')]]`);
  assert.match(refusals[0], /a path into \.git is not allowed/);
  assert.deepEqual(refusals.slice(1), Array(5).fill('ELOOP'));
  for (const { exitCode, stderr } of moves) assert.equal(exitCode, 0, stderr);
  assert.equal(work.git('repo', 'ls-files'), 'docs/a.txt\ndocs/b.txt\ndocs/old.txt\nrenamed\n');
  assert.equal(work.has('repo/.git/hooks/made'), false);
});

test('a clone takes its usual name, unless a link has it', async (t) => {
  const work = withRepository(t);
  fs.mkdirSync(work.path('work/repo/.git/empty'));
  fs.symlinkSync('.git/empty', work.path('work/repo/repo'));
  const [linked, ...made] = await work.evaluate(`await fs.mkdir('free'); return [
    await fails(() => cli('repo', 'clone', '-qb', 'main', '/workspace/repo/')),
    await cli('free', 'clone', '--depth', '1', '-q', 'file:///workspace/repo/.git'),
    await cli('free', 'clone', '--bare', '--', '../repo')]`);
  assert.equal(linked, 'ELOOP');
  assert.deepEqual(fs.readdirSync(work.path('work/repo/.git/empty')), []);
  for (const { exitCode, stderr } of made) assert.equal(exitCode, 0, stderr);
  assert.deepEqual([work.has('free/repo/a.txt'), work.has('free/repo.git/HEAD')], [true, true]);
});

test('a bare repository with a link in it is not pushed to, or made afresh', async (t) => {
  const work = withRepository(t);
  work.git('.', 'init', '-q', '--bare', 'bare.git');
  work.git('repo', 'remote', 'add', 'near', '../bare');
  fs.rmdirSync(work.path('work/bare.git/refs/tags'));
  fs.symlinkSync('../../repo/.git/hooks', work.path('work/bare.git/refs/tags'));
  work.put('pointer', 'gitdir: bare.git\n');
  const [init, ...pushes] = await work.evaluate(`return Promise.all([
    fails(() => cli('bare.git', 'init', '--bare')),
    ...['../bare.git/', 'near', '../pointer'].map((to) => cli('repo', 'push', to, 'main:refs/tags/made'))])`);
  assert.equal(init, 'ELOOP');
  for (const { stderr } of pushes) assert.match(stderr, /refusing a repository with a link/);
  assert.equal(work.has('repo/.git/hooks/made'), false);
});

test('no link is made or moved while git writes, though other work goes on', async (t) => {
  const work = withRepository(t, { allowNetwork: true });
  work.git('repo', 'update-server-info');
  fs.symlinkSync('repo/.git/hooks', work.path('work/link'));
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const server = await serve(t, async (request, response) => {
    await released;
    serveRepository(work, request, response);
  });
  const cloned = work.evaluate(`await git.clone({ url: '${server.url}/', dir: 'copy', depth: 0 })`);
  await eventually(() => server.requests.length);
  const changes = [
    `fs.rename('link', 'copy/docs')`,
    `fs.symlink('../link', 'copy/docs')`,
    `cli('repo', 'checkout', '.')`,
  ];
  // Each of these runs is given up two seconds after it returns, and its change with it.
  const waited = await Promise.all(
    changes.map((change) =>
      work.attempt(
        `await fs.writeFile('other', ''); await cli('repo', 'log'); ${change}; return 1`,
      ),
    ),
  );
  assert.deepEqual(
    waited.map(({ value }) => value),
    [1, 1, 1],
  );
  assert.equal(waited[2].calls.at(-1).ok, false);
  release();
  await cloned;
  assert.equal(work.read('copy/docs/b.txt'), 'two\n');
  assert.deepEqual([work.has('link'), work.has('repo/.git/hooks/b.txt')], [true, false]);
});

test('the network needs allowNetwork', async (t) => {
  const open = withRepository(t, { allowNetwork: true });
  open.git('repo', 'update-server-info');
  const server = await serve(t, (request, response) => serveRepository(open, request, response));
  const clone = `git.clone({ url: '${server.url}/', dir: 'copy', depth: 0, headers: { 'X-Key': 'k' } })`;

  const [named, byRemote] = await withRepository(t).evaluate(`
    await cli('repo', 'remote', 'add', 'far', '${server.url}/');
    return [await fails(() => ${clone}), await cli('repo', 'fetch', 'far')]`);
  assert.match(named, /not allowed.*allowNetwork/);
  assert.match(byRemote.stderr, /not allowed/);
  assert.equal(server.requests.length, 0);

  await open.evaluate(`await ${clone}`);
  assert.equal(open.read('copy/a.txt'), 'one\n');
  assert.equal(server.requests[0].headers['x-key'], 'k');
});
