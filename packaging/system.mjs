// What dpkg knows of the system's files that hutch is linked with.
import { spawnSync } from 'node:child_process';

function query(...args) {
  const { status, stdout } = spawnSync('dpkg-query', args, { encoding: 'utf8' });
  return status === 0 ? stdout.trim() : undefined;
}

/** `{ source, version, copyright }`: the source package and its licence file, if dpkg knows. */
export function ownerOf(file) {
  // Where /lib is a link to /usr/lib, dpkg knows a file by only one of its two paths.
  const found = query('--search', file) ?? query('--search', file.replace(/^\/usr/, ''));
  if (!found) return undefined;
  const format = '${Package} ${source:Package} ${source:Version}';
  const [name, source, version] = query('-Wf', format, found.split(': ')[0]).split(' ');
  return { source, version, copyright: `/usr/share/doc/${name}/copyright` };
}
