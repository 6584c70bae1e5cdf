// From a worker's first frame to its serving requests.
import {
  configureConsole,
  explainError,
  host,
  onFrame,
  onUncaught,
  type Frame,
} from '../core/core.unit.ts';
import { entrypoints } from './entrypoints.ts';
import { adoptExports } from './exports.ts';
import { endStartUp, installNodeGlobals, traceConsole } from './globals.ts';
import { runModules } from './modules.ts';
import { reportError, session } from './platform.ts';
import { unpack } from './rpc/codec.ts';
import { featuresOf } from './rpc/features.ts';
import { WorkerLoader } from './rpc/loader.ts';
import { IS_ERROR, Kind, type Start } from './rpc/protocol.ts';
import { LOG_LIMITS, worker } from './worker.ts';

/** Those that came while the modules were still running. */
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

/** Runs the modules that a worker's first frame brings. */
export async function loadWorker(frame: Frame): Promise<void> {
  const message = session.open(frame, undefined);
  const start = message.payload as Start;
  session.features = featuresOf(start.date, start.flags);
  configureConsole(LOG_LIMITS);
  worker.env = (unpack(message, start.env) ?? {}) as Record<string, unknown>;
  worker.isParent = start.loaders !== undefined;
  worker.hasTails = start.hasTails === true;
  for (const name of start.loaders ?? []) worker.env[name] = new WorkerLoader(() => session);
  if (session.features.node) installNodeGlobals();
  if (worker.hasTails) traceConsole();
  adoptExports(await runModules(message, start));
}

async function startWorker(frame: Frame): Promise<void> {
  try {
    await loadWorker(frame);
  } catch (thrown) {
    return host.send(Kind.Started, IS_ERROR, 0, 0, undefined, describe(thrown));
  }
  endStartUp();
  host.send(Kind.Started, 0, 0, 0);
  const waiting = early!;
  early = undefined;
  for (const next of waiting) session.receive(next);
}

function receive(frame: Frame): void {
  if (early) early.push(frame);
  else session.receive(frame);
}

export function serveAsWorker(): void {
  session.entrypoints = entrypoints;
  onFrame(Kind.Start, (frame) => void startWorker(frame));
  for (const kind of [
    Kind.Request,
    Kind.Answer,
    Kind.Cancel,
    Kind.Release,
    Kind.Unload,
    Kind.Expire,
  ])
    onFrame(kind, receive);
  onUncaught((thrown) => {
    try {
      // What stops the modules from running is reported as the failure to start.
      if (!early) reportError(thrown);
    } catch {
      // It cannot even be printed.
    }
  });
}
