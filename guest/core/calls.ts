// Calls to the host, each by the index of a function in this run's table.
import { frame_flag, frame_kind, function_flag } from '../../src/wire/numbers.ts';
import { defineHidden, defineVisible, Error, keys, newTable, Promise } from './builtins.ts';
import { attachContent } from './content.ts';
import { host, type Bytes, type Frame } from './host.ts';
import { findInputFault, type CheckedFunction } from './input.ts';
import { enqueueAll, onFrame } from './loop.ts';
import { sendCloned, untag } from './values.ts';

/** A function of this run's table. */
export interface Tool extends CheckedFunction {
  namespace: string;
  ident: string;
}

export interface CallResult {
  value: unknown;
  bytes: ArrayBuffer | undefined;
}

export interface OpenCall {
  tool: Tool;
  resolve(result: unknown): void;
  reject(error: unknown): void;
  /** Made at the call, so that its stack shows the program's line. */
  error: Error;
  wantsBytes: boolean;
  /** The tasks that `afterLatestCall` has queued behind this call. */
  laterTasks: (() => void)[] | undefined;
}

let open = newTable<OpenCall>();
let lastId = 0;
let openCount = 0;
let isClosed = false;

export const nameOf = ({ namespace, ident }: Tool): string =>
  ident ? `${namespace}.${ident}` : namespace;
export const hasOpenCalls = (): boolean => openCount > 0;
export const openCalls = (): OpenCall[] => keys(open).map((id) => open[id]!);

/** Drops the open calls, whose promises then never settle, and makes no more until `acceptCalls`. */
export function closeCalls(): void {
  open = newTable();
  openCount = 0;
  isClosed = true;
}

export function acceptCalls(): void {
  isClosed = false;
}

function send(tool: Tool, flags: number, input: unknown, bytes: Bytes | undefined): number {
  // No argument is sent as no JSON, which spares the run loading the codec.
  const clones = tool.flags & function_flag.FUNCTION_CLONES && input !== undefined;
  if (tool.flags & function_flag.FUNCTION_CHECKED && bytes === undefined) {
    // Getters and `toJSON` run once, so that what is checked is what is sent.
    if (!clones && input !== undefined) input = host.asJsonValue(input);
    // A refused call still goes to the supervisor, which fails it and records that. A replay then
    // gives the recorded outcome, whatever the schema has become.
    bytes = findInputFault(tool, input);
    if (bytes) flags |= frame_flag.FRAME_IS_ERROR;
  }
  const id = ++lastId;
  (clones ? sendCloned : host.send)(frame_kind.FRAME_CALL, flags, id, tool.index, input, bytes);
  return id;
}

/** Gives a blank error the name, message and further fields that the supervisor sent. */
export function fillError(error: Error, frame: Frame): Error {
  const fields = frame.value as Record<string, unknown>;
  const names = keys(fields);
  for (let i = 0; i < names.length; i++) {
    const define = names[i] === 'name' || names[i] === 'message' ? defineHidden : defineVisible;
    define(error, names[i], fields[names[i]]);
  }
  return error;
}

const valueOf = (frame: Frame): unknown =>
  untag(frame.value, frame.flags & frame_flag.FRAME_IS_TAGGED);

/** Resolves to the result's value, or with `wantsBytes` to a CallResult. */
export function call(
  tool: Tool,
  input: unknown,
  bytes?: Bytes,
  wantsBytes = false,
): Promise<unknown> {
  const error = new Error();
  return new Promise((resolve, reject) => {
    if (isClosed) return;
    open[send(tool, 0, input, bytes)] = {
      tool,
      resolve,
      reject,
      error,
      wantsBytes,
      laterTasks: undefined,
    };
    openCount++;
  });
}

/** Runs `task` once the latest call has settled, if that is open and in this namespace; else now. */
export function afterLatestCall(namespace: string, task: () => void): void {
  const latest = open[lastId];
  if (latest?.tool.namespace !== namespace) return task();
  (latest.laterTasks ??= []).push(task);
}

export function callSync(tool: Tool, input: unknown, bytes?: Bytes): CallResult {
  if (isClosed) throw new Error('The run has ended');
  send(tool, frame_flag.FRAME_IS_BLOCKING, input, bytes);
  const reply = host.awaitReply();
  if (reply.flags & frame_flag.FRAME_IS_ERROR) throw fillError(new Error(), reply);
  return { value: valueOf(reply), bytes: reply.bytes };
}

function withContent(tool: Tool, outcome: unknown, { bytes }: Frame): unknown {
  if (bytes && tool.flags & function_flag.FUNCTION_GIVES_CONTENT) {
    attachContent(outcome, nameOf(tool), bytes);
  }
  return outcome;
}

onFrame(frame_kind.FRAME_SETTLE, (frame) => {
  const { tool, resolve, reject, error, wantsBytes, laterTasks } = open[frame.id]!;
  delete open[frame.id];
  openCount--;
  try {
    if (frame.flags & frame_flag.FRAME_IS_ERROR)
      reject(withContent(tool, fillError(error, frame), frame));
    else if (wantsBytes) resolve({ value: valueOf(frame), bytes: frame.bytes });
    else resolve(withContent(tool, valueOf(frame), frame));
  } catch (malformed) {
    reject(malformed);
  }
  if (laterTasks) enqueueAll(laterTasks);
});
