// What the docs name exists, and what exists is in the docs.
import assert from 'node:assert/strict';
import test from 'node:test';
import { describeProgram } from '../../packaging/commands.mjs';
import { Scratch, program } from '../support/hutch.mjs';
import { faultsOf, filesIn, pages, read } from './pages.mjs';

const { commands } = describeProgram(program);
const flags = new Set(commands.flatMap((command) => command.flags.map(({ name }) => name)));
const spans = (page) => page.all('codespan').map(({ text }) => text);
const spansIn = (cell) =>
  cell.tokens.flatMap((token) => (token.type === 'codespan' ? token.text : []));
const wordsIn = (cell) => spansIn(cell).filter((text) => /^\w+$/.test(text));
const flagsIn = (text) => Array.from(text.matchAll(/(?<![\w-])--([a-z][\w-]*)/g), (m) => m[1]);

/** Code spans, and the lines that a shell is given. */
function commandLines(page) {
  const blocks = page.all('code').flatMap(({ lang = '', text }) => {
    if (lang.startsWith('console')) return text.match(/(?<=^\$ ).*/gm) ?? [];
    return /^(sh|bash)\b/.test(lang) ? text.replaceAll('\\\n', ' ').split('\n') : [];
  });
  return [...spans(page), ...blocks].map((line) => line.replace(/'[^']*'|"[^"]*"|(^| )#.*/g, ''));
}

/** Each `hutch COMMAND …` in a page, as `{ name, flags }`. */
function invocations(page) {
  const INVOCATION = /(?:^|[/|;&] ?|-- |npx |sudo |^(?:\w+=\S* )+)hutch ([a-z]+)\b([^|;&]*)/g;
  return commandLines(page).flatMap((line) =>
    Array.from(line.matchAll(INVOCATION), ([, name, rest]) => ({ name, flags: flagsIn(rest) })),
  );
}

test('every command that is named exists, and takes the flags that it is given', () => {
  const unknown = (page) =>
    invocations(page).flatMap(({ name, flags: given }) => {
      const command = commands.find((command) => command.name === name);
      if (!command) return `hutch ${name}`;
      return given
        .filter((flag) => !command.flags.some((known) => known.name === flag))
        .map((flag) => `hutch ${name} --${flag}`);
    });
  assert.deepEqual(faultsOf(unknown), []);
});

/** The words of the product's code. Tests are left out: they spell things wrongly on purpose. */
const sources = new Set(
  ['src', 'include', 'guest', 'sdk/src', 'python', 'cmake', 'scripts', 'bench', 'deploy']
    .flatMap(filesIn)
    .filter((name) => !name.endsWith('.md'))
    .flatMap((name) => read(name).match(/--[\w-]+|\w+/g) ?? []),
);

/** Other programs' flags. Add one here if a page needs to name it outside a whole command. */
const FOREIGN_FLAGS = [
  'max-old-space-size',
  // Those of git that hutch refuses.
  ...read('src/providers/git/guard.c').match(/(?<=")[a-z-]+(?=")/g),
];

test("every flag that stands alone is hutch's, or known to be another program's", () => {
  const unknown = (page) =>
    spans(page)
      .filter((text) => text.startsWith('--'))
      .flatMap(flagsIn)
      .filter(
        (flag) => !flags.has(flag) && !sources.has(`--${flag}`) && !FOREIGN_FLAGS.includes(flag),
      );
  assert.deepEqual(faultsOf(unknown), []);
});

test('every limit, variable, metric and C function that is named is in the code', () => {
  const NAME = /\b(?:max[A-Z]\w+|[a-z]\w*(?:Ms|Mb|Bytes|Days)|HUTCH_[A-Z_]+|hutch_[a-z_]+)\b/g;
  // A metric gets its prefix as it is printed, and the user names the variables of a config.
  const metrics = read('src/service/metrics.c');
  const isKnown = (name) =>
    sources.has(name) ||
    metrics.includes(`"${name.replace(/^hutch_/, '')}"`) ||
    /^HUTCH_(INPUT_\w*|\w+_TOKEN)$/.test(name);
  const unknown = (page) =>
    page
      .all('codespan', 'code')
      .flatMap(({ text }) => text.match(NAME) ?? [])
      .filter((name) => !isKnown(name));
  assert.deepEqual(faultsOf(unknown), []);
});

test('every key and option in a table is in the code', () => {
  const unknown = (page) =>
    page
      .all('table')
      .filter(({ header }) => /\b(key|option)$/i.test(header[0].text))
      .flatMap(({ rows }) => rows.flatMap(([cell]) => wordsIn(cell)))
      .filter((name) => !sources.has(name));
  assert.deepEqual(faultsOf(unknown), []);
});

test('every make target that is named exists', () => {
  const makefile = read('Makefile');
  const unknown = (page) =>
    commandLines(page)
      .flatMap((line) => /^(?:sudo )?make ([a-z][\w-]*)/.exec(line)?.[1] ?? [])
      .filter((target) => !makefile.includes(`\n${target}:`));
  assert.deepEqual(faultsOf(unknown), []);
});

const keysOfSection = ([section, keys]) => wordsIn(keys).map((key) => [spansIn(section)[0], key]);

/** `section.key` in a span, or a key in a table that is headed "Section" or "`section` key". */
function configKeys(page) {
  const DOTTED = /^(caps|approval|pool|store|network|workspace)\.(\w+)(?:$|:)/;
  const dotted = spans(page).flatMap((text) => [DOTTED.exec(text)?.slice(1, 3)].filter(Boolean));
  const tabled = page.all('table').flatMap(({ header, rows }) => {
    if (header[0].text === 'Section') return rows.flatMap(keysOfSection);
    const [, section] = /^`(\w+)` key$/.exec(header[0].text) ?? [];
    return section ? rows.flatMap(([cell]) => spansIn(cell).map((key) => [section, key])) : [];
  });
  return [...dotted, ...tabled];
}

test('every config key that is named is one that hutch reads', async (t) => {
  const scratch = new Scratch(t);
  const isUnknown = async (section, key) => {
    const config = scratch.write('hutch.json', { [section]: { [key]: null } });
    const { stderr } = await scratch.exec(['run', '--config', config, '-e', '1']);
    return stderr.includes(`unknown key "${key}"`);
  };
  assert.ok(await isUnknown('pool', 'sise'));
  const named = pages.flatMap((page) => configKeys(page).map((pair) => [page.name, ...pair]));
  assert.ok(named.length > 0);
  for (const [page, section, key] of named) {
    assert.ok(!(await isUnknown(section, key)), `${page}: ${section}.${key}`);
  }
});

test('every command is in the table of commands, and every flag is in a page', () => {
  const index = pages.find(({ name }) => name === 'docs/commands.md');
  const listed = new Set(invocations(index).map(({ name }) => name));
  const manual = pages.filter(({ name }) => name.startsWith('docs/'));
  const documented = new Set(manual.flatMap(commandLines).flatMap(flagsIn));
  assert.deepEqual(
    [
      ...commands.filter(({ name }) => !listed.has(name)).map(({ name }) => `hutch ${name}`),
      ...[...flags].filter((flag) => !documented.has(flag)).map((flag) => `--${flag}`),
    ],
    [],
  );
});

test('the table of caps has each cap, with its flag and its default', async (t) => {
  const { rows } = pages
    .find(({ name }) => name === 'docs/commands.md')
    .all('table')
    .find(({ header }) => header[0].text === 'Cap');
  const listed = rows.map(([cap, flag, initial]) => ({
    key: spansIn(cap)[0],
    flag: spansIn(flag)[0],
    initial: Number(initial.text.replaceAll(',', '')),
  }));
  const real = commands
    .find(({ name }) => name === 'run')
    .flags.filter(({ value }) => value === 'N')
    .map(({ name, help }) => ({
      key: name.replace(/-(.)/g, (_, letter) => letter.toUpperCase()),
      flag: `--${name}`,
      initial: Number(/\(default: (\d+)\)$/.exec(help)?.[1]),
    }));
  assert.deepEqual(listed, real);

  const caps = Object.fromEntries(listed.map(({ key, initial }) => [key, initial]));
  assert.equal(await new Scratch(t).value('1', { config: { caps } }), 1);
});
