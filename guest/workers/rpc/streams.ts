// Streams across the broker. Each chunk is asked for, or acknowledged, so nothing piles up there.
import { rpc_operation } from '../../../src/wire/numbers.ts';
import { Outgoing, type Incoming, type Target } from './messages.ts';
import { ignore, web, type Readable, type Writable } from './platform.ts';
import { ImportRemote, LocalRemote } from './remotes.ts';
import { RpcTarget } from './stub-state.ts';

interface Controller {
  enqueue(chunk: Uint8Array): void;
  close(): void;
  byobRequest?: { respond(size: number): void } | null;
}

const MAX_CHUNK_BYTES = 1 << 20;

function toBytes(chunk: unknown): Uint8Array {
  if (chunk instanceof ArrayBuffer) return new Uint8Array(chunk);
  if (ArrayBuffer.isView(chunk))
    return new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength);
  throw new TypeError('A stream that leaves a worker must hold bytes or text.');
}

/** Takes bytes too, for a body that is too large for one message. */
export function exportReadable(source: Readable | Uint8Array): Target {
  const reader = source instanceof Uint8Array ? undefined : source.getReader();
  let unsent = source instanceof Uint8Array ? source : new Uint8Array(0);
  return {
    async serve(operation, _request, answer) {
      if (operation !== rpc_operation.OPERATION_READ)
        throw new TypeError('A stream can only be read.');
      while (unsent.length === 0) {
        const step = await reader?.read();
        if (!step || step.done) return { done: true };
        const { value } = step;
        unsent =
          typeof value === 'string' ? answer.session.platform.encodeText(value) : toBytes(value);
      }
      answer.attach(unsent.subarray(0, MAX_CHUNK_BYTES));
      unsent = unsent.subarray(MAX_CHUNK_BYTES);
      return {};
    },
    release: () => void reader?.cancel().catch(ignore),
  };
}

const readChunk = ({ payload, bytes }: Incoming): Uint8Array | undefined =>
  (payload as { done?: boolean }).done || !bytes?.byteLength ? undefined : new Uint8Array(bytes);

export function importReadable(from: Incoming, index: unknown): Readable {
  const remote = ImportRemote.take(from, index, false);
  return new web.ReadableStream({
    type: 'bytes',
    async pull(controller: Controller) {
      let chunk: Uint8Array | undefined;
      try {
        const message = new Outgoing(remote.session);
        chunk = await remote.ask({
          operation: rpc_operation.OPERATION_READ,
          message,
          payload: {},
          read: readChunk,
        });
      } finally {
        if (!chunk) remote.dispose();
      }
      if (chunk) return controller.enqueue(chunk);
      controller.close();
      controller.byobRequest?.respond(0);
    },
    cancel: () => remote.dispose(),
  });
}

export function exportWritable(stream: Writable): Target {
  const writer = stream.getWriter();
  class Sink extends RpcTarget {
    write(chunk: unknown): Promise<void> {
      return writer.write(chunk);
    }
    close(): Promise<void> {
      return writer.close();
    }
    abort(reason: unknown): Promise<void> {
      return writer.abort(reason);
    }
    [Symbol.dispose](): void {
      writer.abort(new Error('The stream was dropped before it was closed.')).catch(ignore);
    }
  }
  return new LocalRemote(new Sink()).takeTarget();
}

export function importWritable(from: Incoming, index: unknown): object {
  const remote = ImportRemote.take(from, index, false);
  const finish = (method: string, ...args: unknown[]): Promise<unknown> =>
    remote.call([method], args).finally(() => remote.dispose());
  return new web.WritableStream({
    write: (chunk: unknown) => remote.call(['write'], [toBytes(chunk).slice()]),
    close: () => finish('close'),
    abort: (reason: unknown) => finish('abort', reason),
  });
}
