// Makes the npm packages: `hutch`, with the SDK, and one of programs for each installed tree.
// Usage: node npm.mjs OUTPUT-FOLDER hutch-VERSION-linux-ARCH...
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

/** Node's name for each architecture. */
const CPUS = { x86_64: 'x64', aarch64: 'arm64' };

const root = fileURLToPath(new URL('..', import.meta.url));
const [output, ...trees] = process.argv.slice(2).map((folder) => path.resolve(folder));
const sdk = JSON.parse(fs.readFileSync(`${root}/sdk/package.json`, 'utf8'));

/** `copies` maps each name in the package to its source. All packages get the tree's licences. */
function pack(tree, manifest, copies) {
  const stage = fs.mkdtempSync(path.join(os.tmpdir(), 'hutch-npm-'));
  const docs = `${tree}/share/doc/hutch`;
  const files = { ...copies, LICENSE: `${docs}/LICENSE`, NOTICES: `${docs}/NOTICES` };
  try {
    for (const [name, from] of Object.entries(files)) {
      fs.cpSync(from, path.join(stage, name), { recursive: true });
    }
    const text = JSON.stringify({ ...manifest, files: Object.keys(files) }, null, 2);
    fs.writeFileSync(`${stage}/package.json`, text);
    const flags = ['--loglevel=error', '--cache', `${stage}/.cache`, '--no-update-notifier'];
    execFileSync('npm', ['pack', ...flags, '--pack-destination', output], { cwd: stage });
  } finally {
    fs.rmSync(stage, { recursive: true });
  }
}

/** It has no "libc" field, since the programs are static. */
function packPrograms(tree) {
  const cpu = CPUS[tree.split('-').at(-1)];
  const manifest = {
    name: `hutch-linux-${cpu}`,
    version: sdk.version,
    description: `The programs of the hutch package, for Linux on ${cpu}.`,
    license: 'SEE LICENSE IN NOTICES',
    os: ['linux'],
    cpu: [cpu],
    preferUnplugged: true,
  };
  pack(tree, manifest, {
    'bin/hutch': `${tree}/bin/hutch`,
    'bin/hutch-worker': `${tree}/libexec/hutch/hutch-worker`,
  });
}

/** It has no "os" or "cpu", since hutch/browser and a `program` in a container work everywhere. */
function packSdk(tree) {
  const programs = Object.values(CPUS).map((cpu) => [`hutch-linux-${cpu}`, sdk.version]);
  const manifest = {
    ...sdk,
    bin: { hutch: 'bin/hutch' },
    optionalDependencies: Object.fromEntries(programs),
  };
  pack(tree, manifest, {
    'bin/hutch': `${root}/packaging/npm-command.sh`,
    dist: `${root}/sdk/dist`,
    docs: `${tree}/share/doc/hutch/docs`,
    'README.md': `${root}/packaging/npm-readme.in`,
  });
}

trees.forEach(packPrograms);
packSdk(trees[0]);
