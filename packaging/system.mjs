// Which Debian source package a linked file comes from, and where its licence is.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

const read = (...parts) => fs.readFileSync(path.join(...parts), 'utf8').trim();

/** For a file that scripts/build-libraries.sh made. It describes each package in share/. */
function builtOwner(prefix, file) {
  const share = path.join(prefix, 'share');
  const hasFile = (name) => read(share, name, 'files').split('\n').includes(path.basename(file));
  const source = fs.readdirSync(share).find(hasFile);
  const copyright = `${share}/${source}/copyright`;
  return source && { source, version: read(share, source, 'version'), copyright };
}

/** For a file of a binary package, installed on the system or unpacked under `root`. */
function packagedOwner(root, file) {
  const query = (...args) => {
    const line = [`--admindir=${root}/var/lib/dpkg`, ...args];
    const { status, stdout } = spawnSync('dpkg-query', line, { encoding: 'utf8' });
    return status === 0 ? stdout.trim() : undefined;
  };
  // Where /lib is a link to /usr/lib, dpkg knows a file by only one of its two paths.
  const found = query('--search', file) ?? query('--search', file.replace(/^\/usr/, ''));
  if (!found) return undefined;
  const format = '${Package} ${source:Package} ${source:Version}';
  const [name, source, version] = query('-Wf', format, found.split(': ')[0]).split(' ');
  // An unpacked package's folder may be a link to one that only the system has.
  const copyright = `/usr/share/doc/${name}/copyright`;
  const isUnpacked = fs.existsSync(root + copyright);
  return { source, version, copyright: isUnpacked ? root + copyright : copyright };
}

/** `{ source, version, copyright }`, if the file's source package is known. */
export function ownerOf(file) {
  const [, prefix] = /^(.*\/\.deps\/libraries\/[^/]+)\//.exec(file) ?? [];
  if (prefix) return builtOwner(prefix, file);
  const [, root = ''] = /^(.*\/\.deps\/cross\/[^/]+)\//.exec(file) ?? [];
  return packagedOwner(root, file.slice(root.length));
}
