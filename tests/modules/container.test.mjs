import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, program, readProc } from '../support/hutch.mjs';
import { Workspace, serve } from './support.mjs';

const container = (t, settings = {}) => new Workspace(t, { 'ws:container': settings });

/** How many processes on this machine have that word among their arguments. */
function processesWith(word) {
  const argumentsOf = (id) => readProc(id, 'cmdline').split('\0');
  return fs.readdirSync('/proc').filter((id) => /^\d/.test(id) && argumentsOf(id).includes(word))
    .length;
}

test('a command shares the workspace, and gets its folder, variables and input', async (t) => {
  const work = container(t, {
    prelude: 'greet() { echo "$GREETING $1"; }',
    env: { GREETING: 'hi' },
  });
  const [result, written] = await work.evaluate(`
    await fs.mkdir('sub');
    await fs.writeFile('sub/in', 'file\\n');
    const options = { cwd: 'sub', env: { NAME: 'a b' }, stdin: 'input\\n' };
    const result = await exec('greet "$NAME"; pwd; cat in -; echo out > out; echo oops >&2; exit 3', options);
    return [result, await fs.readFile('sub/out', 'utf8')];`);
  assert.deepEqual(result, {
    exitCode: 3,
    stdout: 'hi a b\n/workspace/sub\nfile\ninput\n',
    stderr: 'oops\n',
    sync: { status: 'complete', skipped: [], skippedCount: 0 },
  });
  assert.equal(written, 'out\n');
});

test('bad arguments, and a read-only workspace, are refused', async (t) => {
  const work = container(t);
  const messages = await work.evaluate(`return Promise.all([
    [' '], [5], ['ls', { cdw: '.' }], ['ls', { env: { A: 1 } }], ['ls', { env: { 'A=B': '' } }], ['ls', 'x'],
    ['ls', { timeoutMs: 0 }], ['x'.repeat(200000)], ['ls', { cwd: 'none' }], ['ls', { cwd: input.outside }],
  ].map((args) => fails(() => exec(...args))))`);
  const wanted = [
    /not blank/,
    /a string/,
    /"cdw"/,
    /"env" must/,
    /variable/,
    /an object/,
    /at least 1/,
    /over \d+ bytes/,
    /ENOENT/,
    /EACCES/,
  ];
  wanted.forEach((pattern, index) => assert.match(messages[index], pattern));
  assert.equal(
    await work.evaluate(`return fails(() => exec('true'))`, { flags: ['--read-only'] }),
    'EROFS',
  );
});

test("the host's files, variables and processes are out of reach", async (t) => {
  const work = container(t);
  fs.symlinkSync(work.marker, work.path('work/link'));
  const results = await work.evaluate(
    `const run = async (command) => exec(command, { env: { MARKER: input.marker } });
    const ways = ['"$MARKER"', '../outside/marker', 'link', '/proc/1/root"$MARKER"', '/proc/1/cwd/../outside/marker'];
    const escapes = [];
    for (const way of ways) escapes.push(await run('cat ' + way), await run('echo x >> ' + way));
    return {
      escapes: escapes.map(({ exitCode, stdout }) => exitCode ? stdout : 'succeeded'),
      variables: (await run('env; cat /proc/*/environ')).stdout,
      processes: (await run('echo /proc/[0-9]*')).stdout,
      powers: (await run('grep -e CapEff -e NoNewPrivs -e Seccomp: /proc/self/status')).stdout,
      writable: (await run('for d in / /usr /etc /dev /tmp /workspace; do test -w $d && echo $d; done')).stdout,
      setuid: (await run('touch own && chmod u+s own')).exitCode,
    };`,
    { env: { HOST_VARIABLE: 'private' } },
  );
  assert.deepEqual([...new Set(results.escapes)], ['']);
  assert.doesNotMatch(results.variables, /HOST_VARIABLE/);
  assert.equal(results.processes, '/proc/1 /proc/2\n');
  assert.match(results.powers, /CapEff:\t0+\nNoNewPrivs:\t1\nSeccomp:\t2/);
  assert.equal(results.writable, '/tmp\n/workspace\n');
  assert.equal(results.setuid, 1);
});

test("readOnlyPaths shows a folder, but not hutch's own files in it", async (t) => {
  const work = container(t, { readOnlyPaths: ['.'] });
  work.write('tools/tool', 'shown');
  const { stdout } = await work.evaluate(
    `return exec('cd ${work.dir}; cat tools/tool; echo; echo x > tools/tool; ls -d hutch.json work state/hutch')`,
  );
  assert.equal(stdout, 'shown\n');
  assert.equal(fs.readFileSync(work.path('tools/tool'), 'utf8'), 'shown');
});

test('a configured root file system takes the place of the system', async (t) => {
  const work = container(t, { rootfs: 'rootfs' });
  const libraries = execFileSync('ldd', ['/bin/sh'], { encoding: 'utf8' }).match(/\/\S+/g);
  for (const file of ['/bin/sh', ...libraries]) {
    fs.chmodSync(work.write(path.join('rootfs', file), fs.readFileSync(file)), 0o755);
  }
  work.write('rootfs/etc/motd', 'own root\n');
  const { stdout } = await work.evaluate(
    `return exec('read line < /etc/motd; echo "$line" /bin/*')`,
  );
  assert.equal(stdout, 'own root /bin/sh\n');
});

test('there is no network unless it is allowed', async (t) => {
  const server = await serve(t);
  const request = `exec 3<>/dev/tcp/127.0.0.1/${server.port} && printf "GET / HTTP/1.0\\r\\n\\r\\n" >&3 && tail -n 1 <&3`;
  const code = `return (await exec(${JSON.stringify(request)})).stdout`;
  assert.equal(await container(t).evaluate(code), '');
  assert.equal(server.requests.length, 0);
  assert.match((await container(t).evaluate(`return exec('cat /etc/hosts')`)).stdout, /localhost/);
  assert.equal(await container(t, { allowNetwork: true }).evaluate(code), 'ok');
});

test('long output keeps its end, in whole lines or whole characters', async (t) => {
  const work = container(t, { maxOutputBytes: 10, maxOutputLines: 3 });
  const [lines, bytes, characters] = await work.evaluate(
    `return Promise.all([exec('seq 5'), exec('seq 100000 >&2'), exec('printf "€€€€€€€€"')])`,
  );
  assert.equal(lines.stdout, '3\n4\n5\n');
  assert.deepEqual(
    { ...lines.truncated.stdout, reason: '' },
    {
      status: 'not-saved',
      reason: '',
      totalBytes: 10,
      totalLines: 5,
      firstLine: 3,
      partialLine: false,
    },
  );
  assert.deepEqual(
    [bytes.stderr, bytes.truncated.stderr.firstLine, bytes.truncated.stdout],
    ['100000\n', 100000, undefined],
  );
  assert.deepEqual([characters.stdout, characters.truncated.stdout.partialLine], ['€€€', true]);
});

test('memory, processes and the size of a file are limited', async (t) => {
  const work = container(t, { memoryMb: 32, maxProcesses: 20 });
  const [one, together, processes, file] = await work.evaluate(
    `const hold = '(head -c 12000000 /dev/zero; sleep 600) | tail & ';
    return [await exec('head -c 60000000 /dev/zero | tail'), await exec(hold.repeat(3) + 'wait'),
      await exec('exec sh -c "for i in $(seq -s " " 30); do sleep 600 & done; wait"'),
      await exec('head -c 5000 /dev/zero > big')]`,
    { workspace: { maxWriteBytes: 1000 } },
  );
  assert.notEqual(one.exitCode, 0);
  assert.deepEqual([together.killed, together.exitCode], ['memory', 137]);
  // The kernel refuses the fork, but not to root, whose processes hutch counts itself.
  assert.ok(
    processes.killed === 'processes' || /fork/.test(processes.stderr),
    JSON.stringify(processes),
  );
  assert.notEqual(file.exitCode, 0);
  assert.equal(work.read('big').length, 1000);
});

test('no process outlasts its command, its timeout or its run', async (t) => {
  const work = container(t);
  const word = `600.${process.pid}`;
  const tree = `setsid sleep ${word} & nohup sleep ${word} &`;
  const [ended, timedOut] = await work.evaluate(
    `return [await exec('${tree} echo done'), await exec('${tree} wait', { timeoutMs: 200 })]`,
  );
  assert.deepEqual([ended.stdout, timedOut.exitCode, timedOut.killed], ['done\n', 124, 'timeout']);
  const late = await work.attempt(`await exec('${tree} wait', { timeoutMs: 1e9 })`, {
    flags: ['--timeout-ms', '500'],
  });
  assert.equal(late.limit, 'timeout');
  await eventually(() => processesWith(word) === 0);

  for (const signal of ['SIGINT', 'SIGKILL']) {
    const code = `await (await import('ws:container')).exec('${tree} wait')`;
    const child = work.start(['run', '--config', 'hutch.json', '-e', code]);
    await eventually(() => processesWith(word) === 2);
    child.kill(signal);
    await once(child, 'exit');
    await eventually(() => processesWith(word) === 0);
  }
});

test('nothing is left if hutch is killed while a jail is being built', async (t) => {
  const work = container(t);
  await work.evaluate(`await exec('true')`);
  const word = `601.${process.pid}`;
  const command = `sleep ${word}`;
  const code = `await (await import('ws:container')).exec('${command}')`;
  for (let delayMs = 0; delayMs < 8; delayMs++) {
    const child = work.start(['run', '--config', 'hutch.json', '-e', code]);
    await eventually(() => processesWith(command) + processesWith(word));
    await sleep(delayMs);
    child.kill('SIGKILL');
    await once(child, 'exit');
    await eventually(() => processesWith(command) + processesWith(word) === 0);
  }
});

test('a command ends though hutch was started with SIGCHLD ignored', async (t) => {
  const work = container(t);
  const config = work.write('hutch.json', { workspace: { root: 'work' }, modules: work.modules });
  const code = `(await (await import('ws:container')).exec('echo done')).stdout.trim()`;
  const args = ['--ignore-signal=CHLD', program, 'run', '--json', '--config', config, '-e', code];
  const { stdout } = await work.exec(args, { command: 'env' });
  assert.equal(JSON.parse(stdout).value, 'done', stdout);
});

test('where bubblewrap cannot start, nothing runs and the error says so', async (t) => {
  const work = container(t);
  const script = '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2\nexit 1\n';
  fs.chmodSync(work.write('bin/bwrap', script), 0o755);
  const env = { PATH: `${work.path('bin')}:${process.env.PATH}` };
  const message = await work.evaluate(`return fails(() => exec('touch made'))`, { env });
  assert.match(message, /cannot start.*No permissions.*hutch doctor/);
  assert.ok(!work.has('made'));

  const needed = await work.exec(['doctor', '--config', 'hutch.json'], { env });
  assert.equal(needed.status, 1);
  assert.match(needed.stdout, /FAIL +bubblewrap.*No permissions.*To mend it, \w+/);
  const unneeded = await work.exec(['doctor'], { env });
  assert.equal(unneeded.status, 0);
  assert.match(unneeded.stdout, /off +bubblewrap/);
  assert.match((await work.exec(['doctor'])).stdout, /ok +bubblewrap/);
});

test('a bwrap inside the workspace is not taken for the real one', async (t) => {
  const work = container(t);
  fs.chmodSync(work.put('bin/bwrap', `#!/bin/sh\necho x >> ${work.marker}\n`), 0o755);
  const env = { PATH: `${work.path('work/bin')}:${process.env.PATH}` };
  assert.equal((await work.evaluate(`return exec('echo jailed')`, { env })).stdout, 'jailed\n');
});
