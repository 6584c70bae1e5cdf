// Starts the run that this worker serves, or each run of its session. ending.ts ends it.
import { flavor, frame_kind } from '../../src/wire/numbers.ts';
import { defineHidden } from './builtins.ts';
import { configureConsole, type LogSettings } from './console.ts';
import {
  configureEnding,
  endIfIdle,
  fail,
  finish,
  noteReturn,
  type EndingSettings,
} from './ending.ts';
import { host, type Frame } from './host.ts';
import { onFrame, onTurnEnd, onUncaught } from './loop.ts';
import { installNamespaces, type NamespaceInfo } from './namespaces.ts';
import { isSession, makeProgramsStrict, readProgram } from './program.ts';
import { lazyUnit } from './units.ts';
import { untag } from './values.ts';

/** The JSON of FRAME_START, which src/run/execution/execution.c writes. */
interface StartMessage extends LogSettings, EndingSettings {
  input?: unknown;
  inputTagged?: true;
  freeze?: true;
  strict?: true;
  timeZone?: string;
  locale?: string;
  namespaces: NamespaceInfo[];
}

let toRunValue: ((value: unknown, input: unknown) => unknown) | undefined;

/** Sets what makes the run's value out of the program's. */
export function onProgramEnd(handler: typeof toRunValue): void {
  toRunValue = handler;
}

async function start(frame: Frame): Promise<void> {
  try {
    const message = frame.value as StartMessage;
    configureEnding(message);
    configureConsole(message);
    // Formats are cached, so a session keeps the zone and the locale of its first run.
    if ((message.timeZone || message.locale) && !isSession()) {
      lazyUnit('regional').configureRegional(message);
    }
    if (message.strict) makeProgramsStrict();
    if (message.inSession) lazyUnit('session').beginRun();
    onProgramEnd(undefined);
    const input = untag(message.input, message.inputTagged === true);
    defineHidden(globalThis, 'input', input);
    installNamespaces(message.namespaces);
    const run = readProgram(host.decodeText(frame.bytes!));
    if (!run) {
      host.send(frame_kind.FRAME_NEEDS_FLAVOR, 0, 0, flavor.FLAVOR_TYPESCRIPT);
      return;
    }
    if (message.freeze) lazyUnit('freeze').freezePrototypes();
    const value = await run(input);
    noteReturn(toRunValue ? await toRunValue(value, input) : value);
  } catch (thrown) {
    fail(thrown);
  }
}

export function serveOneRun(): void {
  onFrame(frame_kind.FRAME_START, start);
  onUncaught(fail);
  onFrame(frame_kind.FRAME_FINISH, finish);
  onTurnEnd(endIfIdle);
}
