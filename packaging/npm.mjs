// Makes the npm tarball: the built SDK, with the programs of an installed tree.
// Usage: node npm.mjs INSTALLED-PREFIX OUTPUT-FOLDER
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const [prefix, output] = process.argv.slice(2).map((folder) => path.resolve(folder));
const stage = fs.mkdtempSync(path.join(output, 'npm-'));

function readme() {
  const headers = execFileSync('objdump', ['-p', `${prefix}/bin/hutch`], { encoding: 'utf8' });
  const libraries = Array.from(headers.matchAll(/NEEDED +(\S+)/g), ([, name]) => `\`${name}\``);
  const glibc = Math.max(...Array.from(headers.matchAll(/GLIBC_2\.(\d+)/g), ([, minor]) => minor));
  const facts = { ARCH: process.arch, GLIBC: `2.${glibc}`, LIBRARIES: libraries.join(', ') };
  const template = fs.readFileSync(`${root}/packaging/npm-readme.in`, 'utf8');
  return template.replace(/@([A-Z]+)@/g, (_, name) => facts[name]);
}

// There is no "os" or "cpu": hutch/browser is for every machine.
function manifest() {
  const source = JSON.parse(fs.readFileSync(`${root}/sdk/package.json`, 'utf8'));
  const files = [...source.files, 'docs', 'NOTICES'];
  return JSON.stringify({ ...source, files, bin: { hutch: 'dist/bin/hutch' } }, null, 2);
}

const COPIES = {
  dist: `${root}/sdk/dist`,
  'dist/bin/hutch': `${prefix}/bin/hutch`,
  'dist/bin/hutch-worker': `${prefix}/libexec/hutch/hutch-worker`,
  docs: `${prefix}/share/doc/hutch/docs`,
  LICENSE: `${prefix}/share/doc/hutch/LICENSE`,
  NOTICES: `${prefix}/share/doc/hutch/NOTICES`,
};

try {
  for (const [name, from] of Object.entries(COPIES)) {
    fs.cpSync(from, path.join(stage, name), { recursive: true });
  }
  fs.writeFileSync(`${stage}/README.md`, readme());
  fs.writeFileSync(`${stage}/package.json`, manifest());
  const flags = ['--loglevel=error', '--cache', `${stage}/.cache`, '--no-update-notifier'];
  execFileSync('npm', ['pack', ...flags, '--pack-destination', output], { cwd: stage });
} finally {
  fs.rmSync(stage, { recursive: true });
}
