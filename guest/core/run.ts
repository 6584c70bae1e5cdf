// One run: from the start frame to the done frame.
import { defineHidden } from './builtins.ts';
import { configureConsole, type LogSettings } from './console.ts';
import { describeError } from './errors.ts';
import { FrameFlag, FrameKind } from './frames.ts';
import { host, type Frame } from './host.ts';
import { onFrame, onTurnEnd, onUncaught } from './loop.ts';
import { installNamespaces, type NamespaceInfo } from './namespaces.ts';
import { startProgram } from './program.ts';
import { sendCloned, untag } from './values.ts';

/** As src/run/start.c writes it. */
interface Surroundings extends LogSettings {
  input?: unknown;
  inputTagged?: true;
  freeze?: true;
  cloneValue?: true;
  namespaces: NamespaceInfo[];
}

let cloneValue = false;
/** Held until the turn ends, because an unhandled rejection in the same turn fails the run. */
let returned: { value: unknown } | undefined;
let done = false;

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

async function start(frame: Frame): Promise<void> {
  try {
    const surroundings = frame.value as Surroundings;
    cloneValue = surroundings.cloneValue === true;
    configureConsole(surroundings);
    defineHidden(globalThis, 'input', untag(surroundings.input, surroundings.inputTagged === true));
    installNamespaces(surroundings.namespaces);
    returned = { value: await startProgram(host.decodeText(frame.bytes!)) };
  } catch (thrown) {
    fail(thrown);
  }
}

export function serveOneRun(): void {
  onFrame(FrameKind.Start, start);
  onUncaught(fail);
  onTurnEnd(deliverValue);
}
