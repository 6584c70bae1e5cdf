// What every worker boots with, and all that other units may use of it.
import { BigInt, defineHidden } from './builtins.ts';
import { console } from './console.ts';
import { hutch } from './discovery.ts';
import { host } from './host.ts';
import { handleFrame, trackRejection } from './loop.ts';
import { loadModule, resolveModule } from './modules.ts';
import { warmUp } from './warm-up.ts';
import { timers } from './timers.ts';
import { toPlain } from './values.ts';

export { defineHidden, defineVisible } from './builtins.ts';
export { afterLatestCall } from './calls.ts';
export { configureConsole, indentLogs, writeLog } from './console.ts';
export { exitRun } from './ending.ts';
export { errors, explainError } from './errors.ts';
export { defineLazy, defineLazyGlobals } from './globals.ts';
export { host, type Frame } from './host.ts';
export { isSurelyValid, resolveRef } from './input.ts';
export { language, metaOf, type CompiledModule } from './language.ts';
export { afterMicrotasks, onFrame, onTurnEnd, onUncaught, reportUncaught } from './loop.ts';
export { addModuleSource, moduleContent, resolveModule, type ModuleSource } from './modules.ts';
export {
  capability,
  capabilityNames,
  knownFunctions,
  namespaceNames,
  type Capability,
} from './namespaces.ts';
export {
  compileProgram,
  currentProgram,
  isSyntaxErrorIn,
  needsFullReader,
  PROGRAM_FILE,
  setBodyRewriter,
  isSession,
  readJavaScript,
  setProgramReader,
  type BodyRewriter,
  type Insertion,
  type Start,
} from './program.ts';
export { addWarmUp } from './warm-up.ts';
export { onProgramEnd, serveOneRun } from './run.ts';
export type {
  DroppedWork,
  ErrorReport,
  InputRules,
  Schema,
  Units,
  UnreadContent,
} from './units.ts';
export { timers };

host.setHooks({
  handleFrame,
  warmUp,
  trackRejection,
  toPlain,
  toBigInt: BigInt,
  resolveModule,
  loadModule,
});

// The engine's generator was seeded in the zygote, so every worker would repeat it.
Math.random = host.random;
defineHidden(globalThis, 'console', console);
defineHidden(globalThis, 'hutch', hutch);
for (const [name, value] of Object.entries(timers)) defineHidden(globalThis, name, value);
