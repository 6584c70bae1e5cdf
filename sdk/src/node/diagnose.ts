/** Why a program did not start, where the cause lies in the machine. */
import { spawnSync } from 'node:child_process';

const OWN_BUILD = 'build hutch here and set HUTCH_BIN to its path';

/** What the dynamic loader cannot find, such as `libuv.so.1` or `GLIBC_2.36`. As `ldd` asks it. */
function missingLibraries(program: string): string[] {
  const { stdout, stderr } = spawnSync(program, ['--version'], {
    env: { ...process.env, LD_TRACE_LOADED_OBJECTS: '1' },
    encoding: 'utf8',
    timeout: 5000,
  });
  const names = `${stdout}\n${stderr}`.match(/[\w.+-]+(?=(?: =>|') not found)/g);
  return [...new Set(names)];
}

/** A sentence to add to `failure`, or nothing. */
export function adviceOn(program: string, failure: string): string {
  if (process.platform !== 'linux') return '. It runs only on Linux; hutch/browser needs none';
  if (failure.includes('ENOENT')) {
    return program.includes('/dist/bin/')
      ? `. The package's own is for systems with glibc: ${OWN_BUILD}`
      : '. Put hutch on PATH, or set HUTCH_BIN to its path';
  }
  if (!/exited with status (1|127)$/.test(failure)) return '';
  const missing = missingLibraries(program).join(', ');
  return (
    missing &&
    `. This machine lacks shared libraries that it needs: ${missing}. ` +
      `Install them (the package's docs/install.md says how), or ${OWN_BUILD}`
  );
}
