// Reads a program that may be TypeScript, or says what is wrong with it.
import {
  compileProgram,
  errors,
  isSyntaxErrorIn,
  language,
  PROGRAM_FILE,
  type Start,
} from '../core/core.unit.ts';
import { placeAt, type Place } from './place.ts';
import { stripTypes } from './strip.unit.ts';

const parser = (): typeof import('./parser.unit.ts') => loadUnit('parser');

interface Complaint extends Place {
  message: string;
}

/** The token that a parser stopped at, near enough for a message. */
const tokenAt = (code: string, at: number): string | undefined =>
  /^(?:[\p{ID_Continue}$]+|\S)/u.exec(code.slice(at, at + 40).trimStart())?.[0];

const NO_USING = 'A `using` declaration is not supported: use try and finally';

/** For the faults that a parser sees only as a stray name after these words. */
function adviceAt(code: string, { line, column }: Place): string | undefined {
  const text = code.split('\n', line)[line - 1];
  const before = text.slice(0, column - 1).trimEnd();
  if (before.endsWith('using') || text.startsWith('using ', column - 1)) return NO_USING;
  return before.endsWith('await')
    ? 'await is only valid in async functions and at the top level'
    : undefined;
}

/** Rethrows all but a parser's SyntaxError. */
function complaintOf(thrown: unknown, code: string): Complaint {
  const { message, pos } = thrown as SyntaxError & { pos?: number };
  if (pos === undefined) throw thrown;
  const token = tokenAt(code, pos);
  const unexpected = token ? `Unexpected token '${token}'` : 'Unexpected end of input';
  const text = message.replace(/ \(\d+:\d+\)$/, '').replace(/^Unexpected token/, () => unexpected);
  return { message: text, ...placeAt(code, pos) };
}

/** The parser words a fault better, but stops at some shapes that the engine is given whole. */
function rewordRefusal(refusal: SyntaxError, code: string): Complaint {
  const place = errors().placeInCode(refusal);
  try {
    parser().parseProgram(code);
  } catch (thrown) {
    const complaint = complaintOf(thrown, code);
    if (!place || complaint.line >= place.line) return complaint;
  }
  return { message: refusal.message, line: 1, column: 1, ...place };
}

function compileOrComplain(code: string): Start | Complaint {
  let outline;
  try {
    outline = language.outline(code) ?? parser().outline(code);
  } catch (thrown) {
    return complaintOf(thrown, code);
  }
  try {
    return compileProgram(code, outline);
  } catch (thrown) {
    if (!isSyntaxErrorIn(PROGRAM_FILE, thrown)) throw thrown;
    return rewordRefusal(thrown as SyntaxError, code);
  }
}

function stripOrComplain(text: string): string | Complaint {
  try {
    return stripTypes(text);
  } catch (thrown) {
    return complaintOf(thrown, text);
  }
}

const isBefore = (a: Place, b: Place): boolean => (a.line - b.line || a.column - b.column) < 0;

export function readTypeScript(text: string): Start {
  const stripped = stripOrComplain(text);
  const code = typeof stripped === 'string' ? stripped : text;
  if (code !== text) errors().setTypedText(text);
  const outcome = compileOrComplain(code);
  if (typeof outcome === 'function') return outcome;

  // Where neither language fits, the one that got further is the one that was meant.
  const complaint =
    typeof stripped !== 'string' && isBefore(outcome, stripped) ? stripped : outcome;
  throw errors().syntaxError(adviceAt(code, complaint) ?? complaint.message, complaint);
}
