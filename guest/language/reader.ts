// Reads a program that may be TypeScript, or says what is wrong with it.
import {
  compileProgram,
  errors,
  isSession,
  isSyntaxErrorIn,
  language,
  PROGRAM_FILE,
  readJavaScript,
  type Start,
} from '../core/core.unit.ts';
import type { Rewritten } from './edits.ts';
import { parser } from './lazy-parser.ts';
import { placeAt, type Place } from './place.ts';
import { adviseOnShell } from './shell.ts';
import { stripTypes } from './strip.unit.ts';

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
  return before.endsWith('await')
    ? 'await is only valid in async functions and at the top level'
    : adviseOnShell(code, line);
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

/** Undefined if sucrase gave up without naming a place, as it does on some broken programs. */
function stripOrComplain(text: string): Rewritten | Complaint | undefined {
  try {
    // A later run of a session may use an import that this one does not.
    return stripTypes(text, { keepUnusedImports: isSession() });
  } catch (thrown) {
    return (thrown as { pos?: number }).pos === undefined ? undefined : complaintOf(thrown, text);
  }
}

function refuse({ code }: Rewritten, complaint: Complaint): never {
  throw errors().syntaxError(adviceAt(code, complaint) ?? complaint.message, complaint);
}

const isBefore = (a: Place, b: Place): boolean => (a.line - b.line || a.column - b.column) < 0;

export function readTypeScript(text: string): Start {
  const asGiven: Rewritten = { code: text, columnBefore: (_, column) => column };
  // A session has this flavor from its start, so its plain JavaScript comes here too.
  errors().setColumnMap(asGiven.columnBefore);
  const plain = isSession() && readJavaScript(text);
  if (plain) return plain;

  const stripped = stripOrComplain(text) ?? asGiven;
  const script = 'code' in stripped && stripped.code !== text ? stripped : asGiven;
  errors().setColumnMap(script.columnBefore);
  const outcome = compileOrComplain(script.code);
  if (typeof outcome === 'function') return outcome;

  // Where neither language fits, the one that got further is the one that was meant.
  return refuse(script, 'message' in stripped && isBefore(outcome, stripped) ? stripped : outcome);
}
