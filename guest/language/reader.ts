// Reads a program that may be TypeScript, or says what is wrong with it.
import {
  compileProgram,
  errors,
  isSyntaxErrorIn,
  language,
  PROGRAM_FILE,
  type Start,
} from '../core/core.unit.ts';
import { followedBy, type Rewritten } from './edits.ts';
import { parser } from './lazy-parser.ts';
import { placeAt, type Place } from './place.ts';
import { stripTypes } from './strip.unit.ts';
import { lowerUsing, withResources } from './using.ts';

interface Complaint extends Place {
  message: string;
}

/** The token that a parser stopped at, near enough for a message. */
const tokenAt = (code: string, at: number): string | undefined =>
  /^(?:[\p{ID_Continue}$]+|\S)/u.exec(code.slice(at, at + 40).trimStart())?.[0];

/** For the faults that a parser sees only as a stray name or character. */
function adviceAt(code: string, { line, column }: Place): string | undefined {
  const text = code.split('\n', line)[line - 1] ?? '';
  const before = text.slice(0, column - 1).trimEnd();
  if (text[column - 1] === '@')
    return 'Decorators are not supported: call the function on its target';
  if (before.endsWith('using')) return 'A `using` declaration is not supported here: use a block';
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

function rewriteOrComplain<Result>(
  code: string,
  rewrite: (code: string) => Result,
): Result | Complaint {
  try {
    return rewrite(code);
  } catch (thrown) {
    return complaintOf(thrown, code);
  }
}

function refuse({ code }: Rewritten, complaint: Complaint): never {
  throw errors().syntaxError(adviceAt(code, complaint) ?? complaint.message, complaint);
}

/** For JavaScript that the engine has refused, in case `using` was the reason. */
function readWithUsing(script: Rewritten, refusal: Complaint): Start {
  const lowered = rewriteOrComplain(script.code, lowerUsing);
  if (!lowered || 'message' in lowered) refuse(script, refusal);
  errors().setColumnMap(followedBy(script, lowered).columnBefore);
  const outcome = compileOrComplain(lowered.code);
  return typeof outcome === 'function' ? withResources(outcome) : refuse(lowered, outcome);
}

const isBefore = (a: Place, b: Place): boolean => (a.line - b.line || a.column - b.column) < 0;

export function readTypeScript(text: string): Start {
  const stripped = rewriteOrComplain(text, stripTypes);
  const asGiven: Rewritten = { code: text, columnBefore: (_, column) => column };
  const script = 'code' in stripped && stripped.code !== text ? stripped : asGiven;
  errors().setColumnMap(script.columnBefore);
  const outcome = compileOrComplain(script.code);
  if (typeof outcome === 'function') return outcome;

  // Where neither language fits, the one that got further is the one that was meant.
  if ('message' in stripped) refuse(script, isBefore(outcome, stripped) ? stripped : outcome);
  return script.code.includes('using') ? readWithUsing(script, outcome) : refuse(script, outcome);
}
