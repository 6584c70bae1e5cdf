// Calls to the host, each by the index of a function in this run's table.
import { defineHidden, defineVisible, Error, keys, newTable, Promise } from './builtins.ts';
import { FrameFlag, FrameKind } from './frames.ts';
import { host, type Bytes, type Frame } from './host.ts';
import { onFrame } from './loop.ts';
import { sendCloned, untag } from './values.ts';

/** The bits of src/catalog/catalog.h that matter here. */
export const enum ToolFlag {
  Positional = 4,
  Clones = 8,
}

export interface Tool {
  index: number;
  flags: number;
}

export interface CallResult {
  value: unknown;
  bytes: ArrayBuffer | undefined;
}

interface OpenCall {
  resolve(result: unknown): void;
  reject(error: unknown): void;
  /** Made at the call, so that its stack shows the program's line. */
  error: Error;
  wantsBytes: boolean;
}

const open = newTable<OpenCall>();
let lastId = 0;

function send(tool: Tool, flags: number, input: unknown, bytes: Bytes | undefined): number {
  const id = ++lastId;
  // No argument is sent as no JSON, which spares the run loading the codec.
  const deliver = tool.flags & ToolFlag.Clones && input !== undefined ? sendCloned : host.send;
  deliver(FrameKind.Call, flags, id, tool.index, input, bytes);
  return id;
}

/** Gives a blank error the name, message and further fields that the host sent. */
export function fillError(error: Error, frame: Frame): Error {
  const fields = frame.value as Record<string, unknown>;
  const names = keys(fields);
  for (let i = 0; i < names.length; i++) {
    const define = names[i] === 'name' || names[i] === 'message' ? defineHidden : defineVisible;
    define(error, names[i], fields[names[i]]);
  }
  return error;
}

const valueOf = (frame: Frame): unknown => untag(frame.value, frame.flags & FrameFlag.Tagged);

/** Resolves to the result's value, or with `wantsBytes` to a CallResult. */
export function call(
  tool: Tool,
  input: unknown,
  bytes?: Bytes,
  wantsBytes = false,
): Promise<unknown> {
  const error = new Error();
  return new Promise((resolve, reject) => {
    open[send(tool, FrameFlag.None, input, bytes)] = { resolve, reject, error, wantsBytes };
  });
}

export function callSync(tool: Tool, input: unknown, bytes?: Bytes): CallResult {
  send(tool, FrameFlag.Blocking, input, bytes);
  const reply = host.awaitReply();
  if (reply.flags & FrameFlag.Error) throw fillError(new Error(), reply);
  return { value: valueOf(reply), bytes: reply.bytes };
}

onFrame(FrameKind.Settle, (frame) => {
  const { resolve, reject, error, wantsBytes } = open[frame.id]!;
  delete open[frame.id];
  if (frame.flags & FrameFlag.Error) return reject(fillError(error, frame));
  try {
    resolve(wantsBytes ? { value: valueOf(frame), bytes: frame.bytes } : valueOf(frame));
  } catch (malformed) {
    reject(malformed);
  }
});
