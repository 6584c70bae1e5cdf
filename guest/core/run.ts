// One run: from the start frame to the done frame.
import { defineHidden } from './builtins.ts';
import { configureConsole, type LogSettings } from './console.ts';
import { describeError } from './errors.ts';
import { FrameFlag, FrameKind } from './frames.ts';
import { host, type Frame } from './host.ts';
import { onFrame, onTurnEnd, onUncaught } from './loop.ts';
import { installNamespaces, type NamespaceInfo } from './namespaces.ts';
import { readProgram } from './program.ts';
import { sendCloned, untag } from './values.ts';

type Freeze = typeof import('../language/freeze.unit.ts');

/** As src/run/start.c writes it. */
interface Surroundings extends LogSettings {
  input?: unknown;
  inputTagged?: true;
  freeze?: true;
  cloneValue?: true;
  namespaces: NamespaceInfo[];
}

/** `FLAVOR_TYPESCRIPT` of src/wire/worker.h. */
const TYPESCRIPT_FLAVOR = 1;

let cloneValue = false;
/** Held until the turn ends, because an unhandled rejection in the same turn fails the run. */
let returned: { value: unknown } | undefined;
let done = false;
let conclude: ((value: unknown, input: unknown) => unknown) | undefined;

/** Sets what makes the run's value out of the program's. */
export function onProgramEnd(handler: typeof conclude): void {
  conclude = handler;
}

function fail(thrown: unknown): void {
  if (done) return;
  done = true;
  host.send(FrameKind.Done, FrameFlag.Error, 0, 0, describeError(thrown));
  host.flush();
}

function deliverValue(): void {
  if (!returned || done) return;
  try {
    (cloneValue ? sendCloned : host.send)(FrameKind.Done, FrameFlag.None, 0, 0, returned.value);
    done = true;
  } catch (thrown) {
    fail(thrown);
  }
}

/** Ends the run here and now, with that error or without a value. */
export function exitRun(error: Error | undefined): never {
  if (error) fail(error);
  returned = { value: undefined };
  deliverValue();
  host.flush();
  // No reply will come: the supervisor ends this worker.
  for (;;) host.awaitReply();
}

async function start(frame: Frame): Promise<void> {
  try {
    const surroundings = frame.value as Surroundings;
    cloneValue = surroundings.cloneValue === true;
    configureConsole(surroundings);
    const input = untag(surroundings.input, surroundings.inputTagged === true);
    defineHidden(globalThis, 'input', input);
    installNamespaces(surroundings.namespaces);
    const run = readProgram(host.decodeText(frame.bytes!));
    if (!run) {
      host.send(FrameKind.NeedsFlavor, FrameFlag.None, 0, TYPESCRIPT_FLAVOR);
      return;
    }
    if (surroundings.freeze) loadUnit<Freeze>('freeze').freezePrototypes();
    const value = await run(input);
    returned = { value: conclude ? await conclude(value, input) : value };
  } catch (thrown) {
    fail(thrown);
  }
}

export function serveOneRun(): void {
  onFrame(FrameKind.Start, start);
  onUncaught(fail);
  onTurnEnd(deliverValue);
}
