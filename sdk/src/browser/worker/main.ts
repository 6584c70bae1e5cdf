// A Worker: the native guest's core, serving one run. Nothing here is a security boundary.
// First, so that it finds the browser's timers still in place.
import { findBreach, makeRoomFor, prepareGlobals } from './surroundings.ts';
import * as console from '../../../../guest/console/console.unit.ts';
import * as inspect from '../../../../guest/console/inspect.unit.ts';
import { configureConsole } from '../../../../guest/core/console.ts';
import * as core from '../../../../guest/core/core.unit.ts';
import { describeError } from '../../../../guest/core/errors.ts';
import { FrameFlag, FrameKind } from '../../../../guest/core/frames.ts';
import { handleFrame } from '../../../../guest/core/loop.ts';
import { installNamespaces } from '../../../../guest/core/namespaces.ts';
import { readProgram } from '../../../../guest/core/program.ts';
import { sendCloned, untag } from '../../../../guest/core/values.ts';
import * as parser from '../../../../guest/language/parser.unit.ts';
import * as unwrap from '../../../../guest/language/unwrap.unit.ts';
import * as values from '../../../../guest/values/values.unit.ts';
import { valueOf } from '../json.ts';
import type { Start, ToWorker } from '../messages.ts';
import { errors } from './errors.ts';
import { evaluate } from './language.ts';
import { beginTurn, connect, countSettled, makeLater, post } from './link.ts';
import { loadUnit, units } from './platform.ts';

const { host } = core;
let onTypescript: (script: string) => void;
let deliver: () => void;
let isDone = false;

function fail(thrown: unknown): void {
  if (isDone) return;
  isDone = true;
  host.send(FrameKind.Done, FrameFlag.Error, 0, 0, describeError(thrown));
}

/** Two tasks on, because an unhandled rejection fails the run, and its event takes one. */
const deliverSoon = makeLater(makeLater(() => deliver()));

function succeed(value: unknown, clone: boolean): void {
  deliver = () => {
    try {
      if (!isDone) (clone ? sendCloned : host.send)(FrameKind.Done, FrameFlag.None, 0, 0, value);
      isDone = true;
    } catch (thrown) {
      fail(thrown);
    }
  };
  deliverSoon();
}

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
    const input = untag(valueOf(message.input), message.input.tagged === true);
    core.defineHidden(globalThis, 'input', input);
    for (const { ident } of message.namespaces) makeRoomFor(ident);
    installNamespaces(message.namespaces);
    const program = await compile(message.code);
    succeed(await program(input), message.clone);
  } catch (thrown) {
    fail(thrown);
  }
}

function settle(id: number, flags: FrameFlag, value: unknown): void {
  countSettled();
  handleFrame({ kind: FrameKind.Settle, flags, id, target: 0, value, bytes: undefined });
}

async function check(): Promise<void> {
  const why = await findBreach();
  post(why ? { kind: 'failed', why } : { kind: 'ready' });
}

function obey(message: ToWorker): void {
  if (message.kind === 'ping') return post({ kind: 'pong', nonce: message.nonce });
  if (message.kind === 'check') return void check();
  beginTurn();
  if (message.kind === 'start') return void start(message);
  if (message.kind === 'typescript') return onTypescript(message.script);
  if (message.kind === 'reject') return settle(message.seq, FrameFlag.Error, message.error);
  const { seq, value } = message;
  settle(seq, value.tagged ? FrameFlag.Tagged : FrameFlag.None, valueOf(value));
}

function onUncaught(event: Event, thrown: unknown): void {
  event.preventDefault();
  fail(thrown);
}

Object.assign(units, { console, core, errors, inspect, parser, unwrap, values });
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
addEventListener('error', (event) => onUncaught(event, event.error));
addEventListener('unhandledrejection', (event) => onUncaught(event, event.reason));
connect(obey);
