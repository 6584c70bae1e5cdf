// Writes the man page and the shells' completions. Usage: node manual.mjs FOLDER [EMULATOR...] PROGRAM
import fs from 'node:fs';
import path from 'node:path';
import { describeProgram } from './commands.mjs';
import { bash, fish, zsh } from './completions.mjs';

const roff = (text) =>
  text
    .replaceAll('\\', '\\e')
    .replaceAll('-', '\\-')
    .replace(/`([^`]*)`/g, '\\fB$1\\fR')
    .replace(/^[.']/, '\\&$&');

function flagEntry({ letter, name, value, help }) {
  const spelling = roff(`${letter ? `\`-${letter}\`, ` : ''}\`--${name}\``);
  return `.TP\n${spelling}${value ? ` \\fI${roff(value)}\\fR` : ''}\n${roff(help)}.`;
}

function commandEntry({ name, usage, summary, flags }) {
  const entries = flags.filter((flag) => flag.name !== 'help').map(flagEntry);
  return [`.SS hutch ${roff(`${name} ${usage}`)}`, `${roff(summary)}.`, ...entries].join('\n');
}

function manPage(version, commands) {
  const parts = { VERSION: version, COMMANDS: commands.map(commandEntry).join('\n') };
  const template = fs.readFileSync(new URL('hutch.1.in', import.meta.url), 'utf8');
  return template.replace(/@([A-Z]+)@/g, (_, name) => parts[name]);
}

const [folder, ...command] = process.argv.slice(2);
const { version, commands } = describeProgram(...command);
const files = {
  'hutch.1': manPage(version, commands),
  'hutch.bash': bash(commands),
  _hutch: zsh(commands),
  'hutch.fish': fish(commands),
};
fs.mkdirSync(folder, { recursive: true });
for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text);
