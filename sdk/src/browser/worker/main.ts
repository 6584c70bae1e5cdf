// A Worker: the native guest's core, serving one run. Nothing here is a security boundary.
// First, so that it finds the browser's timers still in place.
import { onAlarm } from './alarm.ts';
import { findBreach, makeRoomFor, prepareGlobals } from './globals.ts';
import * as console from '../../../../guest/console/console.unit.ts';
import * as inspect from '../../../../guest/console/inspect.unit.ts';
import { configureConsole } from '../../../../guest/core/console.ts';
import * as core from '../../../../guest/core/core.unit.ts';
import {
  configureEnding,
  endIfIdle,
  fail,
  finish,
  noteReturn,
} from '../../../../guest/core/ending.ts';
import { handleFrame } from '../../../../guest/core/loop.ts';
import { installNamespaces } from '../../../../guest/core/namespaces.ts';
import { readProgram } from '../../../../guest/core/program.ts';
import { tick } from '../../../../guest/core/timers.ts';
import { untag } from '../../../../guest/core/values.ts';
import * as inputUnit from '../../../../guest/input/input.unit.ts';
import * as validate from '../../../../guest/input/validate.unit.ts';
import * as parser from '../../../../guest/language/parser.unit.ts';
import * as unwrap from '../../../../guest/language/unwrap.unit.ts';
import * as leftovers from '../../../../guest/leftovers.unit.ts';
import * as values from '../../../../guest/values/values.unit.ts';
import { frame_flag, frame_kind } from '../../../../src/wire/numbers.ts';
import { valueOf } from '../json.ts';
import type { Start, ToWorker } from '../messages.ts';
import { errors } from './errors.ts';
import { evaluate } from './language.ts';
import { afterEachTurn, beginTurn, connect, countSettled, post } from './link.ts';
import { setDefaultLocale } from './locale.ts';
import { loadUnit, units } from './platform.ts';

let onTypescript: (script: string) => void;

async function compile(code: string): Promise<core.Start> {
  const program = readProgram(code);
  if (program) return program;
  post({ kind: 'needsTypescript' });
  const script = await new Promise<string>((resolve) => (onTypescript = resolve));
  const boot = evaluate(script, 'typescript') as (load: typeof loadUnit) => object;
  Object.assign(units, boot(loadUnit));
  return readProgram(code)!;
}

async function start(message: Start): Promise<void> {
  try {
    configureConsole(message);
    if (message.locale) setDefaultLocale(message.locale);
    configureEnding({ cloneValue: message.clone, timeoutMs: message.timeoutMs });
    const input = untag(valueOf(message.input), message.input.tagged === true);
    core.defineHidden(globalThis, 'input', input);
    for (const { ident } of message.namespaces) makeRoomFor(ident);
    installNamespaces(message.namespaces);
    const program = await compile(message.code);
    noteReturn(await program(input));
    // The browser's own promises, such as those of `crypto.subtle`, resume the code outside any turn.
    beginTurn();
  } catch (thrown) {
    fail(thrown);
  }
}

function settle(id: number, flags: number, value: unknown): void {
  countSettled();
  handleFrame({ kind: frame_kind.FRAME_SETTLE, flags, id, target: 0, value, bytes: undefined });
}

async function check(): Promise<void> {
  const why = await findBreach();
  post(why ? { kind: 'failed', why } : { kind: 'ready' });
}

function handleMessage(message: ToWorker): void {
  if (message.kind === 'ping') return post({ kind: 'pong', nonce: message.nonce });
  if (message.kind === 'check') return void check();
  beginTurn();
  if (message.kind === 'start') return void start(message);
  if (message.kind === 'finish') return finish();
  if (message.kind === 'typescript') return onTypescript(message.script);
  if (message.kind === 'reject')
    return settle(message.seq, frame_flag.FRAME_IS_ERROR, message.error);
  const { seq, value } = message;
  settle(seq, value.tagged ? frame_flag.FRAME_IS_TAGGED : 0, valueOf(value));
}

function onUncaught(event: Event, thrown: unknown): void {
  event.preventDefault();
  fail(thrown);
}

Object.assign(units, {
  console,
  core,
  errors,
  input: inputUnit,
  inspect,
  leftovers,
  parser,
  unwrap,
  validate,
  values,
});
prepareGlobals();
// So that the console shows an error with the program's frames alone.
core.defineHidden(
  Error.prototype,
  Symbol.for('nodejs.util.inspect.custom'),
  function (this: Error) {
    core.explainError(this);
    return this;
  },
);
core.onUncaught(fail);
afterEachTurn(endIfIdle);
// One timer to a task, since only then do microtasks run between two callbacks.
onAlarm(() => {
  beginTurn();
  tick(1);
});
addEventListener('error', (event) => onUncaught(event, event.error));
addEventListener('unhandledrejection', (event) => onUncaught(event, event.reason));
connect(handleMessage);
