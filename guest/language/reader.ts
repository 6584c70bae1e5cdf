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

interface SyntaxFault extends Place {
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
function faultOf(thrown: unknown, code: string): SyntaxFault {
  const { message, pos } = thrown as SyntaxError & { pos?: number };
  if (pos === undefined) throw thrown;
  const token = tokenAt(code, pos);
  const unexpected = token ? `Unexpected token '${token}'` : 'Unexpected end of input';
  const text = message.replace(/ \(\d+:\d+\)$/, '').replace(/^Unexpected token/, () => unexpected);
  return { message: text, ...placeAt(code, pos) };
}

/** Prefers acorn's message, unless it stopped earlier than the engine, at a shape that it lacks. */
function rewordEngineError(engineError: SyntaxError, code: string): SyntaxFault {
  const place = errors().placeInCode(engineError);
  try {
    parser().parseProgram(code);
  } catch (thrown) {
    const fault = faultOf(thrown, code);
    if (!place || fault.line >= place.line) return fault;
  }
  return { message: engineError.message, line: 1, column: 1, ...place };
}

function tryCompile(code: string): Start | SyntaxFault {
  let outline;
  try {
    outline = language.outline(code) ?? parser().outline(code);
  } catch (thrown) {
    return faultOf(thrown, code);
  }
  try {
    return compileProgram(code, outline);
  } catch (thrown) {
    if (!isSyntaxErrorIn(PROGRAM_FILE, thrown)) throw thrown;
    return rewordEngineError(thrown as SyntaxError, code);
  }
}

/** Undefined if sucrase gave up without naming a place, as it does on some broken programs. */
function tryStrip(text: string): Rewritten | SyntaxFault | undefined {
  try {
    // A later run of a session may use an import that this one does not.
    return stripTypes(text, { keepUnusedImports: isSession() });
  } catch (thrown) {
    return (thrown as { pos?: number }).pos === undefined ? undefined : faultOf(thrown, text);
  }
}

function throwSyntaxError({ code }: Rewritten, fault: SyntaxFault): never {
  throw errors().syntaxError(adviceAt(code, fault) ?? fault.message, fault);
}

const isBefore = (a: Place, b: Place): boolean => (a.line - b.line || a.column - b.column) < 0;

export function readTypeScript(text: string): Start {
  const asGiven: Rewritten = { code: text, columnBefore: (_, column) => column };
  // A session has this flavor from its start, so its plain JavaScript comes here too.
  errors().setColumnMap(asGiven.columnBefore);
  const plain = isSession() && readJavaScript(text);
  if (plain) return plain;

  const stripped = tryStrip(text) ?? asGiven;
  const script = 'code' in stripped && stripped.code !== text ? stripped : asGiven;
  errors().setColumnMap(script.columnBefore);
  const outcome = tryCompile(script.code);
  if (typeof outcome === 'function') return outcome;

  // If it is neither JavaScript nor TypeScript, the parser that got further names the fault.
  return throwSyntaxError(
    script,
    'message' in stripped && isBefore(outcome, stripped) ? stripped : outcome,
  );
}
