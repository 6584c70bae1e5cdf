// The program's commands and flags, read from the help that it prints out of its own tables.
import { execFileSync } from 'node:child_process';

const COMMAND = /^ {2}([a-z][\w-]*) +(.+)$/gm;
const FLAG = /^ {2}(?:-(\w),| {3}) --([\w-]+)(?: (\S+))? +(.+)$/;
/** A flag's help that starts with a list of words, as in "ask, all or none". */
const CHOICES = /^(?:Only )?((?:[a-z]+, )+[a-z]+ or [a-z]+)/;

/** What a shell can offer for a value or an argument with this name. */
function kindOf(placeholder = '') {
  if (/\bDIR\b/.test(placeholder)) return 'folder';
  return /\bFILE\b/.test(placeholder) ? 'file' : undefined;
}

function readFlag(line) {
  const found = FLAG.exec(line);
  if (!found) throw new Error(`cannot read this line of the help as a flag: ${line}`);
  const [, letter, name, value, help] = found;
  const choices = value && CHOICES.exec(help)?.[1].split(/, | or /);
  return { letter, name, value, help, choices, kind: kindOf(value) };
}

/** `{ version, commands: [{ name, summary, usage, kind, flags }] }` */
export function describeProgram(program, ...leading) {
  const print = (...args) => execFileSync(program, [...leading, ...args], { encoding: 'utf8' });
  const commands = Array.from(print('--help').matchAll(COMMAND), ([, name, summary]) => {
    const lines = print(name, '--help').split('\n');
    const usage = lines[0].replace(`Usage: hutch ${name} `, '');
    const flags = lines.filter((line) => line.startsWith('  ')).map(readFlag);
    return { name, summary, usage, kind: kindOf(usage), flags };
  });
  if (commands.length === 0) throw new Error(`${program} --help lists no commands`);
  return { version: print('--version').trim().split(' ')[1], commands };
}
