// Between Node's streams and the web's: `fromWeb` and `toWeb`, which readable-stream leaves out.
import Stream, {
  type Done,
  type Duplex,
  type Readable,
  type Writable,
} from 'readable-stream/lib/stream.js';
import type { ReadableStream, WritableStream } from '../web/streams.unit.ts';

const web = (): typeof import('../web/streams.unit.ts') => loadUnit('streams');

type Destroy = (error: unknown, done: Done) => void;

function settle(work: Promise<unknown>, done: Done): void {
  work.then(() => done(), done);
}

function readingFrom(source: ReadableStream): { read(this: Readable): void; destroy: Destroy } {
  const reader = source.getReader();
  return {
    read() {
      reader.read().then(
        (step) => this.push(step.done ? null : step.value),
        (error) => this.destroy(error),
      );
    },
    destroy: (error, done) => settle(reader.cancel(error), () => done(error)),
  };
}

function writingTo(sink: WritableStream): { write: unknown; final: unknown; destroy: Destroy } {
  const writer = sink.getWriter();
  return {
    write: (chunk: unknown, _encoding: string, done: Done) => settle(writer.write(chunk), done),
    final: (done: Done) => settle(writer.close(), done),
    destroy: (error, done) => settle(writer.abort(error), () => done(error)),
  };
}

function readableToWeb(source: Readable, options?: { strategy?: object }): ReadableStream {
  let isCancelled = false;
  const highWaterMark = source.readableHighWaterMark;
  const { ByteLengthQueuingStrategy, ReadableStream } = web();
  const usual = source.readableObjectMode
    ? { highWaterMark }
    : new ByteLengthQueuingStrategy({ highWaterMark });
  return new ReadableStream(
    {
      start(controller) {
        source.pause();
        source.on('data', (chunk: unknown) => {
          if (isCancelled) return;
          const isBytes = chunk instanceof Uint8Array && !source.readableObjectMode;
          controller.enqueue(isBytes ? new Uint8Array(chunk) : chunk);
          if (controller.desiredSize! <= 0) source.pause();
        });
        Stream.finished(source, { writable: false }, (error) => {
          if (error) controller.error(error);
          else if (!isCancelled) controller.close();
        });
      },
      pull: () => void source.resume(),
      cancel(reason) {
        isCancelled = true;
        source.destroy(reason);
      },
    },
    options?.strategy ?? usual,
  );
}

function writableToWeb(sink: Writable): WritableStream {
  const awaiting = (start: (done: Done) => void): Promise<void> =>
    new Promise((resolve, reject) => start((error) => (error ? reject(error) : resolve())));
  return new (web().WritableStream)({
    start(controller) {
      Stream.finished(sink, { readable: false }, (error) => error && controller.error(error));
    },
    write: (chunk) => awaiting((done) => sink.write(chunk, done)),
    close: () => awaiting((done) => sink.end(done)),
    abort: (reason) => void sink.destroy(reason),
  });
}

function duplexFromWeb(
  pair: { readable: ReadableStream; writable: WritableStream },
  options?: object,
): Duplex {
  const [reading, writing] = [readingFrom(pair.readable), writingTo(pair.writable)];
  const destroy: Destroy = (error, done) =>
    reading.destroy(error, () => writing.destroy(error, done));
  return new Stream.Duplex({ ...options, ...reading, ...writing, destroy });
}

export function addWebAdapters(): void {
  Object.assign(Stream.Readable, {
    fromWeb: (source: ReadableStream, options?: object) =>
      new Stream.Readable({ ...options, ...readingFrom(source) }),
    toWeb: readableToWeb,
  });
  Object.assign(Stream.Writable, {
    fromWeb: (sink: WritableStream, options?: object) =>
      new Stream.Writable({ ...options, ...writingTo(sink) }),
    toWeb: writableToWeb,
  });
  Object.assign(Stream.Duplex, {
    fromWeb: duplexFromWeb,
    toWeb: (duplex: Duplex) => ({
      readable: readableToWeb(duplex),
      writable: writableToWeb(duplex),
    }),
  });
}
