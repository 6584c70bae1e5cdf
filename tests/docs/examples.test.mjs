// Runs the docs' examples. CONTRIBUTING.md says how one is marked.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import typescript from 'typescript';
import { Scratch, program, python, root } from '../support/hutch.mjs';
import { pages } from './pages.mjs';

const MODEL = new URL('model.mjs', import.meta.url);
const SECTIONS = ['caps', 'approval', 'pool', 'store', 'network', 'workspace', 'modules'];

/** A folder that looks like the repository's root, in a shell that finds `hutch`. */
function shellIn(scratch) {
  fs.cpSync(path.join(root, 'examples'), scratch.path('examples'), { recursive: true });
  fs.symlinkSync(path.join(root, 'node_modules'), scratch.path('node_modules'));
  fs.symlinkSync(path.dirname(program), scratch.path('build'));
  const env = { PATH: `${path.dirname(program)}:${process.env.PATH}`, HUTCH_BIN: program };
  return async (script) => {
    const args = ['-ec', `exec 2>&1\n${script}`];
    const { status, stdout } = await scratch.exec(args, { command: 'bash', env });
    assert.equal(status, 0, `${script}\n${stdout}`);
    return stdout;
  };
}

/** Each command must print what follows it, in which "…" stands for anything. */
async function runTranscript(scratch, text) {
  const shell = shellIn(scratch);
  for (const step of `${text}\n`.split(/^\$ /m).slice(1)) {
    const [, command, shown] = /^((?:.*\\\n)*.*)\n([^]*)$/.exec(step);
    const pattern = shown.trim().replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
    assert.match((await shell(command)).trim(), RegExp(`^${pattern.replaceAll('…', '[^]*')}$`));
  }
}

/** The comment on a line `console.log(x); // 42` is a line of the output. */
async function runInNode(scratch, text) {
  scratch.write('example.mjs', text);
  const lines = (await shellIn(scratch)('node example.mjs')).split('\n');
  for (const [, shown] of text.matchAll(/console\.log\(.*\); \/\/ (.*)/g)) {
    assert.ok(lines.includes(shown), `${shown} is not in:\n${lines.join('\n')}`);
  }
}

/** Likewise, the comment on a line `print(x)  # 42`. */
async function runInPython(scratch, text) {
  scratch.write('example.py', text);
  const output = await shellIn(scratch)(`PYTHONPATH='${root}/python' '${python}' example.py`);
  const shown = Array.from(text.matchAll(/print\(.*\) {2}# (.*)/g), ([, line]) => line);
  assert.deepEqual(output.trimEnd().split('\n'), shown);
}

const RUNNERS = {
  'js run': (scratch, text) => scratch.value(text),
  'ts run': (scratch, text) => scratch.value(text),
  'js node': runInNode,
  'js model': (scratch, text) => runInNode(scratch, `import { model } from '${MODEL}';\n${text}`),
  'python run': runInPython,
  'sh run': (scratch, text) => shellIn(scratch)(text),
  'console run': runTranscript,
};

/** Loads hutch's own sections. The servers are left out, since they would be started. */
async function loadConfig(scratch, config) {
  const sections = Object.entries(config).filter(([key]) => SECTIONS.includes(key));
  const text = JSON.stringify(Object.fromEntries(sections));
  for (const [, name] of text.matchAll(/"\.\/([^"]+)"/g)) {
    scratch.write(path.extname(name) ? name : `${name}/.keep`, '');
  }
  const variables = Array.from(text.matchAll(/\$\{(\w+)\}/g), ([, name]) => [name, 'example']);
  const options = { config: JSON.parse(text), env: Object.fromEntries(variables) };
  assert.equal(await scratch.value('1', options), 1);
}

/** A block may hold several configs, each starting at the margin. */
const configsIn = (text) =>
  text
    .split(/^(?=\{)/m)
    .map((part) => typescript.parseConfigFileTextToJson('', part).config ?? {})
    .filter((config) => SECTIONS.some((section) => section in config) && !('code' in config));

for (const page of pages) {
  for (const [index, { lang = '', text }] of page.all('code').entries()) {
    const name = `${page.name}, block ${index + 1} (${lang})`;
    if (lang.includes(' ')) {
      test(name, async (t) => {
        assert.ok(RUNNERS[lang], `the marks are: ${Object.keys(RUNNERS).join(', ')}`);
        await RUNNERS[lang](new Scratch(t), text);
      });
    } else if (lang.startsWith('json')) {
      for (const config of configsIn(text)) test(name, (t) => loadConfig(new Scratch(t), config));
    }
  }
}
