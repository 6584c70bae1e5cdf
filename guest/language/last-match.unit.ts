// `RegExp.$1` and its like. Recording slows every match, so this loads only for a program that asks.
import { defineHidden } from '../core/core.unit.ts';

/** The first frame of a stack that is no built-in's. The runtime's own frames have no place. */
const CALLER = /^ {4}at (?!.*\(native\)$).*$/m;
const PLACE = /:\d+:\d+\)?$/;

const engineExec = RegExp.prototype.exec;
let last: { groups: string[]; input: string; index: number } = { groups: [], input: '', index: 0 };

/** What the runtime matches, as when it prints a value, must not replace the program's match. */
function isFromGuestCode(stack: string): boolean {
  const caller = engineExec.call(CALLER, stack.slice(stack.indexOf('\n') + 1));
  return caller !== null && engineExec.call(PLACE, caller[0]) !== null;
}

defineHidden(RegExp.prototype, 'exec', function exec(this: RegExp, text: string) {
  const match = engineExec.call(this, text);
  if (match && isFromGuestCode(new Error().stack!)) {
    last = { groups: [...match], input: match.input, index: match.index };
  }
  return match;
});

const group = (index: number): string => last.groups[index] ?? '';

const readers: [names: string[], read: () => string][] = [
  [['input', '$_'], () => last.input],
  [['lastMatch', '$&'], () => group(0)],
  [['lastParen', '$+'], () => group(Math.max(last.groups.length - 1, 1))],
  [['leftContext', '$`'], () => last.input.slice(0, last.index)],
  [['rightContext', "$'"], () => last.input.slice(last.index + group(0).length)],
];
for (let index = 1; index <= 9; index++) readers.push([[`$${index}`], () => group(index)]);
for (const [names, get] of readers) {
  for (const name of names) Object.defineProperty(RegExp, name, { get, configurable: true });
}
