// The man page in groff, and the completions in their shells.
import assert from 'node:assert/strict';
import test from 'node:test';
import { describeProgram } from '../../packaging/commands.mjs';
import { Scratch, program } from '../support/hutch.mjs';
import { build } from './support.mjs';

const { commands } = describeProgram(program);

async function output(scratch, command, args) {
  const env = { SHARE: `${build}/share`, HOME: scratch.dir, XDG_DATA_HOME: scratch.path('.data') };
  const { status, stdout, stderr } = await scratch.exec(args, { command, env });
  assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
  return stdout;
}

test('the man page has every command and flag, and groff finds no fault', async (t) => {
  const args = ['-man', '-ww', '-Tascii', '-P-cbou', `${build}/share/hutch.1`];
  const sections = (await output(new Scratch(t), 'groff', args)).split(/^ {3}hutch /m);
  for (const { name, flags } of commands) {
    const section = sections.find((text) => text.startsWith(`${name} `));
    for (const flag of flags.filter((flag) => flag.name !== 'help')) {
      assert.ok(section.includes(`--${flag.name}`), `${name} --${flag.name}`);
    }
  }
});

// zsh completes only in its line editor, so this types into one, and has it print the line.
const ZSH = `
  zmodload zsh/zpty
  zpty inner zsh -fi
  zpty -w inner 'fpath=($SHARE $fpath); autoload compinit; compinit -u
    show() { print -r -- "<<"$BUFFER">>" }; zle -N show; bindkey "^T" show; print RE""ADY'
  zpty -r inner seen '*READY*'
  zpty -wn inner "$1"$'\\t\\C-t'
  zpty -r inner seen '*<<hutch*>>*'
  print -r -- \${\${(z)\${\${seen##*<<}%%>>*}}[-1]}`;

const BASH = `
  source "$SHARE/hutch.bash"
  COMP_WORDS=($1) COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
  _hutch hutch "\${COMP_WORDS[-1]}" "\${COMP_WORDS[-2]}"
  echo "\${COMPREPLY[@]}"`;

const FISH = 'source $SHARE/hutch.fish; complete -C $argv[1] | cut -f1';

const SHELLS = {
  bash: ['-c', BASH, 'bash'],
  zsh: ['-fc', ZSH, 'zsh'],
  fish: ['--no-config', '-c', FISH],
};

const COMPLETIONS = {
  'hutch doc': 'doctor',
  'hutch run --timeo': '--timeout-ms',
  'hutch run --approve la': 'later',
  'hutch run --json rep': 'report.js',
  'hutch mcp --config rep': 'report.js',
  'hutch run --workspace re': 'records',
};

for (const [name, args] of Object.entries(SHELLS)) {
  test(`${name} completes commands, flags, choices and paths`, { timeout: 120_000 }, async (t) => {
    const scratch = new Scratch(t);
    scratch.write('report.js', '');
    scratch.write('records/a', '');
    for (const [line, word] of Object.entries(COMPLETIONS)) {
      const offered = await output(scratch, name, [...args, line]);
      assert.equal(offered.trim().replace(/[=/]$/, ''), word, line);
    }
  });
}
