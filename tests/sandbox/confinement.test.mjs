import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { program, Scratch, testProgram } from '../support/hutch.mjs';
import { open, statusOf } from './open.mjs';

const worker = path.join(path.dirname(program), 'hutch-worker');
const isRoot = process.getuid() === 0;
const ORDINARY_USER = 54321;

/** Copies of the programs that any user can reach. */
function install(scratch) {
  fs.chmodSync(scratch.dir, 0o755);
  for (const file of [program, worker, testProgram('without')])
    fs.copyFileSync(file, scratch.path(path.basename(file)));
}

for (const user of isRoot ? ['root', 'an ordinary user'] : ['an ordinary user']) {
  for (const missing of [[], ['namespaces'], ['namespaces', 'landlock', 'close_range']]) {
    test(`every needed layer holds for ${user}, lacking [${missing}]`, async (t) => {
      const scratch = new Scratch(t);
      install(scratch);
      const identity = isRoot && user !== 'root' ? { uid: ORDINARY_USER, gid: ORDINARY_USER } : {};
      const exec = (...words) =>
        scratch.exec([...missing, '--', ...words], {
          command: scratch.path('without'),
          ...identity,
        });

      const probe = await exec('./hutch-worker', 'probe');
      const checks = probe.stdout.trim().split('\n').map(JSON.parse);
      assert.ok(checks.filter((check) => check.required).length >= 15);
      for (const { layer, check, required, holds } of checks) {
        // A probe that passed without its layer would prove nothing.
        if (required || missing.includes(layer))
          assert.equal(holds, required, `${layer}: ${check}`);
      }
      assert.deepEqual(await exec('./hutch', 'run', '-e', 'return 6 * 7'), {
        status: 0,
        stdout: '42\n',
        stderr: '',
      });
    });
  }
}

test('without seccomp nothing runs', async (t) => {
  const args = ['seccomp', '--', program, 'run', '-e', 'console.log("ran")'];
  const { status, stderr } = await new Scratch(t).exec(args, { command: testProgram('without') });
  assert.equal(status, 1);
  assert.match(stderr, /^SandboxUnavailable: .*cannot install the seccomp filter/);
});

test('the kernel shows a real worker as confined', async (t) => {
  const [pid] = await (await open(t)).settle(2);
  assert.equal(statusOf(pid, 'NoNewPrivs'), '1');
  assert.equal(statusOf(pid, 'Seccomp'), '2');
  assert.match(statusOf(pid, 'CapPrm'), /^0+$/);
  assert.doesNotMatch(statusOf(pid, 'Uid'), /\b0\b/);
  for (const limit of ['processes', 'open files', 'file size', 'core file size']) {
    assert.match(fs.readFileSync(`/proc/${pid}/limits`, 'utf8'), new RegExp(`Max ${limit} +0 +0 `));
  }
  if (!isRoot) return assert.throws(() => fs.readdirSync(`/proc/${pid}/fd`), { code: 'EACCES' });
  assert.deepEqual(fs.readdirSync(`/proc/${pid}/fd`), ['3']);
  assert.equal(fs.readFileSync(`/proc/${pid}/environ`, 'utf8'), '');
  assert.doesNotMatch(fs.readFileSync(`/proc/${pid}/maps`, 'utf8'), / (.wx.|[r-][w-][x-]s) /);
});

test('a taken-over engine is killed for each way out', async (t) => {
  const { run } = await open(t, {}, testProgram('stand_in'));
  const [sibling] = await (await open(t)).settle(2);
  const [PTRACE_SEIZE, READ_WRITE, READ_EXEC, PRIVATE, SHARED] = [0x4206, 3, 5, 0x22, 0x21];
  const forbidden = [
    `kill ${sibling} 0`,
    `ptrace ${PTRACE_SEIZE} ${sibling}`,
    `prlimit64 ${sibling} 0`,
    `clock_gettime ${(~sibling << 3) | 2}`,
    'openat -1',
    'socket 1 1',
    'execve',
    'clone 17',
    `mmap 0 4096 ${READ_EXEC} ${PRIVATE} -1`,
    `mmap 0 4096 ${READ_WRITE} ${SHARED} -1`,
    `mprotect 0 0 ${READ_EXEC}`,
    'write 1',
    'read 0',
    `${0x40000000 + 39}`, // getpid by the x32 ABI
  ];
  for (const call of forbidden) {
    const { limit, error } = await run(`call ${call}`);
    assert.deepEqual(
      [limit, error?.message],
      ['crash', 'the worker was killed for a forbidden system call'],
      call,
    );
  }
  assert.equal((await run(`call mmap 0 4096 ${READ_WRITE} ${PRIVATE} -1`)).value.errno, 0);
});

test('of all system calls, only the listed ones get through', async (t) => {
  const { run } = await open(t, {}, testProgram('stand_in'));
  // With every argument -1, a call that did get through would do no harm.
  const attempts = Array.from({ length: 512 }, (_, number) => `call ${number} -1 -1 -1 -1 -1 -1`);
  const survivors = [];
  for (const attempt of attempts) survivors.push((await run(attempt)).value?.call);
  // The kernel exempts its own tracing trampoline from filters, and libseccomp may not know its name.
  const named = survivors.filter((name) => name && name !== '?' && name !== 'uprobe');
  assert.deepEqual(named.sort(), ['brk', 'munmap', 'sched_yield']);
  assert.ok(survivors.filter(Boolean).length <= 4);
});
