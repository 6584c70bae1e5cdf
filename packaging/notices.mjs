// Collects the licences of all that is linked or bundled into hutch, from the copies that were used.
// Usage: node notices.mjs OUTPUT QUICKJS-HEADER BUILT-LIBRARIES LINK-MAP... BUNDLE-LIST...
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { ownerOf } from './system.mjs';

const root = fileURLToPath(new URL('..', import.meta.url));
const [output, quickjsHeader, builtLibraries, ...records] = process.argv.slice(2);
const linkMaps = records.filter((file) => file.endsWith('.map'));
const bundleLists = records.filter((file) => file.endsWith('.json'));
const read = (...parts) => fs.readFileSync(path.resolve(...parts), 'utf8');
const unique = (items) => [...new Set(items)].sort();

/** cmake/PackageStaged.cmake refuses to make a package if NOTICES has these words. */
const NOT_FOUND = 'LICENCE NOT FOUND: add it before you pass this build on.';

/** The engine's header starts with the text of its licence. */
function quickjs() {
  const [, comment] = /^\/\*\n([^]*?)\*\//.exec(read(quickjsHeader));
  return { title: 'QuickJS', text: comment.replace(/^ \* ?/gm, '') };
}

/** The archives from which the linker took a member. The build's own have relative paths. */
function linkedArchives() {
  const paths = linkMaps.flatMap((file) => read(file).match(/(?<=^|\s)\/\S+\.a(?=\()/gm));
  return unique(unique(paths).map((file) => fs.realpathSync(file)));
}

/** One entry for each source package that has a file among these. */
function librariesOf(files) {
  const entries = new Map();
  for (const file of files) {
    const owner = ownerOf(file);
    const title = owner ? `${owner.source} ${owner.version}` : path.basename(file);
    const text = owner && fs.existsSync(owner.copyright) ? read(owner.copyright) : NOT_FOUND;
    entries.set(title, { title, text });
  }
  return unique(entries.keys()).map((title) => entries.get(title));
}

/** Debian's copyright files only refer to the long licences. The LGPL 3 includes the GPL 3 by reference. */
function commonLicences(libraries) {
  const pointers = libraries.flatMap(
    ({ text }) => text.match(/\/usr\/share\/common-licenses\/[\w.-]*\w/g) ?? [],
  );
  if (pointers.length > 0) pointers.push('/usr/share/common-licenses/GPL-3');
  const files = pointers.filter((file) => fs.existsSync(file)).map((file) => fs.realpathSync(file));
  return unique(files).map((file) => ({ title: path.basename(file), text: read(file) }));
}

/** For a package that has no licence file. The text of the MIT licence is taken from hutch's LICENSE. */
function declaredLicence({ license, author }) {
  if (license !== 'MIT' || !author) return NOT_FOUND;
  const [terms] = /^Permission is hereby[^]*/m.exec(read(root, 'LICENSE'));
  return `Its package.json names the MIT licence, and the author ${author.name ?? author}.\n\n${terms}`;
}

function npmPackage(place) {
  const manifest = JSON.parse(read(root, place, 'package.json'));
  const texts = fs
    .readdirSync(path.join(root, place))
    .filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
    .map((file) => read(root, place, file));
  const text = texts.join('\n') || declaredLicence(manifest);
  return { title: `${manifest.name} ${manifest.version} (npm)`, text };
}

const libraries = librariesOf([...linkedArchives(), `${builtLibraries}/lib/icudt.dat`]);
const bundled = unique(bundleLists.flatMap((file) => JSON.parse(read(file)))).map(npmPackage);
const parts = [quickjs(), ...libraries, ...bundled];
const rule = '='.repeat(80);
const notices = [
  read(root, 'packaging/notices.txt'),
  parts.map(({ title }) => `  ${title}\n`).join(''),
  ...[...parts, ...commonLicences(libraries)].map(
    ({ title, text }) => `${rule}\n${title}\n${rule}\n\n${text.trim()}\n`,
  ),
];

fs.mkdirSync(path.dirname(output), { recursive: true });
fs.writeFileSync(output, notices.join('\n'));
