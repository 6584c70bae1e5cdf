// Starts a worker: loads its modules from the first frame, runs them, and then serves requests.
import { frame_flag, frame_kind } from '../../src/wire/numbers.ts';
import {
  configureConsole,
  explainError,
  host,
  language,
  onFrame,
  onUncaught,
  type CompiledModule,
  type Frame,
} from '../core/core.unit.ts';
import { entrypoints } from './entrypoints.ts';
import { adoptExports } from './exports.ts';
import { endStartUp, installNodeGlobals, traceConsole } from './globals.ts';
import { compileModules } from './modules.ts';
import { reportError, session } from './platform.ts';
import { unpack } from './rpc/codec.ts';
import { featuresOf } from './rpc/features.ts';
import { WorkerLoader } from './rpc/loader.ts';
import { type Start } from './rpc/protocol.ts';
import { LOG_LIMITS, worker } from './worker.ts';

/** The frames that came while the modules were still running. */
let early: Frame[] | undefined = [];

function describe(thrown: unknown): string {
  try {
    explainError(thrown);
    const place = /^ +at .*:\d+:\d+.*/m.exec((thrown as Error | undefined)?.stack ?? '');
    return `${String(thrown).slice(0, 700)}${place ? ` (${place[0].trim().slice(0, 200)})` : ''}`;
  } catch {
    return 'something was thrown that cannot be described';
  }
}

/** Takes in a worker's first frame, and gives its main module. */
export function loadWorker(frame: Frame): CompiledModule {
  const message = session.open(frame, undefined);
  const start = message.payload as Start;
  session.features = featuresOf(start.date, start.flags);
  configureConsole(LOG_LIMITS);
  worker.env = (unpack(message, start.env) ?? {}) as Record<string, unknown>;
  worker.isParent = start.loaders !== undefined;
  worker.hasTails = start.hasTails === true;
  start.loaders?.forEach((name) => (worker.env[name] = new WorkerLoader(() => session)));
  if (session.features.node) installNodeGlobals();
  if (worker.hasTails) traceConsole();
  return compileModules(message, start);
}

async function startWorker(frame: Frame): Promise<void> {
  try {
    const main = loadWorker(frame);
    await language.runModule(main);
    adoptExports(language.exportsOf(main));
  } catch (thrown) {
    return host.send(
      frame_kind.FRAME_STARTED,
      frame_flag.FRAME_IS_ERROR,
      0,
      0,
      undefined,
      describe(thrown),
    );
  }
  endStartUp();
  host.send(frame_kind.FRAME_STARTED, 0, 0, 0);
  const waiting = early!;
  early = undefined;
  for (let i = 0; i < waiting.length; i++) session.receive(waiting[i]);
}

function receive(frame: Frame): void {
  if (early) early.push(frame);
  else session.receive(frame);
}

export function serveAsWorker(): void {
  session.entrypoints = entrypoints;
  onFrame(frame_kind.FRAME_START, (frame) => void startWorker(frame));
  for (const kind of [
    frame_kind.FRAME_REQUEST,
    frame_kind.FRAME_ANSWER,
    frame_kind.FRAME_CANCEL,
    frame_kind.FRAME_RELEASE,
    frame_kind.FRAME_UNLOAD,
    frame_kind.FRAME_EXPIRE,
  ])
    onFrame(kind, receive);
  onUncaught((thrown) => {
    try {
      // An error that stops the modules from running is reported as a failure to start.
      if (!early) reportError(thrown);
    } catch {
      // The thrown value cannot be turned into text.
    }
  });
}
