// Boots Debian's Arm kernel under QEMU, with the Arm tarball, and runs arm-guest.mjs there.
// `make test-arm` runs this.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import test from 'node:test';
import { buildSync } from 'esbuild';
import { Scratch, root } from '../support/hutch.mjs';
import { makeDebian } from './roots.mjs';
import { addJob, shell } from './support.mjs';

const PACKAGES = `base-files base-passwd bubblewrap coreutils dash libc-bin linux-image-cloud-arm64
  mount nodejs systemd util-linux`;

/** The kernel's first root cannot be left with pivot_root, as a jail must, so this mounts it again. */
const INIT = `#!/bin/sh -e
mkdir /next
mount --rbind / /next
cd /next
mount --move . /
exec chroot . /usr/lib/systemd/systemd --unit=checks.service --show-status=no
`;

const CHECKS_UNIT = `[Unit]
Wants=basic.target
After=basic.target
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate

[Service]
Type=oneshot
# The tests without close_range close each possible descriptor in turn, which is slow under emulation.
LimitNOFILE=4096
Environment=HUTCH_BIN=/usr/local/bin/hutch
ExecStart=node --test --test-reporter=tap /checks/tests/install/arm-guest.mjs /checks/tests/sandbox/confinement.test.mjs
StandardOutput=tty
`;

/** Unpacked only, since nothing of it can run here. */
async function makeSystem(scratch) {
  const flags = ['--variant=extract', '--architectures=arm64', `--include=${PACKAGES}`];
  await makeDebian(scratch, 'trixie', scratch.path('root'), ...flags);
  await shell(
    scratch,
    `cd root
    mv boot/vmlinuz-* ../kernel
    rm -rf usr/lib/modules usr/share/doc usr/share/locale usr/share/man var/cache/apt var/lib/apt
    cp usr/share/base-passwd/passwd.master etc/passwd
    cp usr/share/base-passwd/group.master etc/group
    ln -sf dash usr/bin/sh
    : >etc/machine-id`,
  );
  fs.chmodSync(scratch.write('root/init', INIT), 0o755);
  scratch.write('root/etc/systemd/system/checks.service', CHECKS_UNIT);
}

/** The confinement's tests expect the worker and their own programs beside hutch, as in a build. */
async function addHutch(scratch) {
  await shell(
    scratch,
    `mkdir -p root/usr/local/bin/tests
    cd root/usr/local
    tar -xf "$BUILD"/packages/hutch-*.tar.gz --strip-components 1
    ln libexec/hutch/hutch-worker bin/
    cp "$BUILD/tests/stand_in" "$BUILD/tests/without" bin/tests/`,
    { env: { BUILD: `${root}/build/aarch64` } },
  );
  addJob(scratch.path('root/job'));
  buildSync({
    entryPoints: ['install/arm-guest.mjs', 'sandbox/confinement.test.mjs'],
    absWorkingDir: `${root}/tests`,
    outdir: scratch.path('root/checks/tests'),
    outExtension: { '.js': '.mjs' },
    bundle: true,
    platform: 'node',
    format: 'esm',
    banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
  });
}

test('on an Arm kernel, the checks pass', { timeout: 3_600_000 }, async (t) => {
  const scratch = new Scratch(t);
  await makeSystem(scratch);
  await addHutch(scratch);
  await shell(scratch, 'cd root; find . | cpio --quiet --create --format newc >../initrd');

  // With -icount its clock counts instructions, so that a busy host causes no timeout in there.
  const machine =
    '-machine virt -cpu cortex-a72 -m 3072 -icount shift=0 -nic none -nographic -no-reboot';
  const boot = ['-kernel', 'kernel', '-initrd', 'initrd', '-append', 'quiet panic=-1'];
  const qemu = scratch.start([...machine.split(' '), ...boot], {
    command: 'qemu-system-aarch64',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  let printed = '';
  qemu.stdout.on('data', (chunk) => (printed += chunk)).pipe(process.stderr);
  await once(qemu, 'close');
  assert.match(printed, /^# pass [1-9]\d*\r?\n# fail 0\r?\n# cancelled 0\r?\n# skipped 0/m);
});
