// node:stream. readable-stream is a copy of Node 18's; this adds what it lacks.
import Stream, { type Done, type Duplex, type Writable } from 'readable-stream/lib/stream.js';
import { addWebAdapters } from './stream-adapters.ts';

interface Output {
  write(chunk: unknown): unknown;
}

/** Two streams, each of which reads what is written to the other. */
function duplexPair(options?: object): Duplex[] {
  const waiting: (Done | undefined)[] = [];
  const sides: Duplex[] = [0, 1].map(
    (own) =>
      new Stream.Duplex({
        ...options,
        read() {
          const done = waiting[own];
          waiting[own] = undefined;
          done?.();
        },
        write(chunk: unknown, _encoding: string, done: Done) {
          if (sides[1 - own].push(chunk)) done();
          else waiting[1 - own] = done;
        },
        final(done: Done) {
          sides[1 - own].push(null);
          done();
        },
      }),
  );
  return sides;
}

/** `process.stdout` as a stream that can be piped to. As in Node, it stays open after `end`. */
function asWritable(output: Output): Writable {
  const stream = new Stream.Writable({
    autoDestroy: false,
    decodeStrings: false,
    write(chunk: unknown, _encoding: string, done: Done) {
      output.write(chunk);
      done();
    },
  });
  function end(chunk?: unknown): Writable {
    if (chunk && typeof chunk !== 'function') stream.write(chunk);
    stream.emit('finish');
    return stream;
  }
  return Object.assign(stream, { end, isTTY: false });
}

Stream.setDefaultHighWaterMark(false, 64 * 1024);
addWebAdapters();

const process = Reflect.get(globalThis, 'process') as
  Record<string, Output | undefined> | undefined;
for (const name of ['stdout', 'stderr'])
  if (process?.[name]) process[name] = asWritable(process[name]);

export { Stream };
export default Object.assign(Stream, { duplexPair });
