// node:readline and node:readline/promises, for input that is no terminal.
import type { Readable } from 'readable-stream/lib/stream.js';
import type { AbortSignal } from '../web/abort.unit.ts';
import { abortError, withCode, wrongType } from './errors.ts';
import { EventQueue } from './event-iterator.ts';
import { callableBase, asFunction } from './inheritance.ts';
import { events } from './node-events.unit.ts';
import { StringDecoder } from './node-string-decoder.unit.ts';

interface Output {
  write(text: string): unknown;
}

interface Options {
  input: Readable;
  output?: Output;
  prompt?: string;
  signal?: AbortSignal;
}

type Answer = (line: string) => void;

const LINE_END = /\r\n|[\n\r\u2028\u2029]/;
const MAX_UNREAD_LINES = 1024;

/** A plain separator splits many times faster than the pattern does. */
function splitLines(text: string): string[] {
  if (text.includes('\u2028') || text.includes('\u2029')) return text.split(LINE_END);
  return (text.includes('\r') ? text.replaceAll('\r\n', '\n').replaceAll('\r', '\n') : text).split(
    '\n',
  );
}

class Interface extends callableBase(events.EventEmitter) {
  readonly input: Readable;
  readonly output: Output | undefined;
  readonly terminal = false;
  closed = false;
  paused = false;
  readonly #decoder = new StringDecoder();
  readonly #inputListeners = {
    data: (chunk: string | Uint8Array) => this.#receive(this.#decoder.write(chunk)),
    end: () => this.#finish(),
    error: (error: unknown) => this.emit('error', error),
  };
  #prompt: string;
  #unfinishedLine = '';
  /** The last chunk ended in `\r`, so a `\n` that starts the next one belongs to it. */
  #sawReturn = false;
  #answer: Answer | undefined;
  #queue: EventQueue<string> | undefined;

  constructor(given: Options | Readable, output?: Output) {
    super();
    const options = (
      (given as Options | undefined)?.input ? given : { input: given, output }
    ) as Options;
    if (typeof options.input?.on !== 'function')
      throw wrongType('input', 'a readable stream', options.input);
    this.input = options.input;
    this.output = options.output;
    this.#prompt = options.prompt ?? '> ';
    for (const [name, listener] of Object.entries(this.#inputListeners))
      this.input.on(name, listener);
    if (options.signal) events.addAbortListener(options.signal, () => this.close());
    this.input.resume();
  }

  #receive(chunk: string): void {
    if (!chunk) return;
    const lines = splitLines(this.#sawReturn && chunk[0] === '\n' ? chunk.slice(1) : chunk);
    this.#sawReturn = chunk.endsWith('\r');
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop()!;
    while (this.#answer && lines.length) {
      const answer = this.#answer;
      this.#answer = undefined;
      answer(lines.shift()!);
    }
    this.#deliver(lines);
  }

  #deliver(lines: string[]): void {
    if (this.listenerCount('line'))
      for (let i = 0; i < lines.length; i++) this.emit('line', lines[i]);
    this.#queue?.push(lines);
  }

  #finish(): void {
    const last = this.#unfinishedLine + this.#decoder.end();
    if (last) this.#deliver([last]);
    this.close();
  }

  #checkOpen(): void {
    if (this.closed) throw withCode('ERR_USE_AFTER_CLOSE', new Error('readline was closed'));
  }

  #setPaused(paused: boolean): this {
    if (paused === this.paused) return this;
    const change = paused ? 'pause' : 'resume';
    this.input[change]();
    this.paused = paused;
    this.emit(change);
    return this;
  }

  pause(): this {
    return this.#setPaused(true);
  }

  resume(): this {
    return this.#setPaused(false);
  }

  close(): void {
    if (this.closed) return;
    this.pause();
    this.closed = true;
    for (const [name, listener] of Object.entries(this.#inputListeners))
      this.input.removeListener(name, listener);
    this.emit('close');
  }

  getPrompt(): string {
    return this.#prompt;
  }

  setPrompt(prompt: string): void {
    this.#prompt = prompt;
  }

  prompt(): void {
    this.resume().output?.write(this.#prompt);
  }

  /** Takes `(query, options?, callback)`. */
  question(query: string, ...args: unknown[]): unknown {
    this.#checkOpen();
    const answer = args.pop() as Answer;
    const signal = (args[0] as Partial<Options> | undefined)?.signal;
    if (signal?.aborted) return undefined;
    if (signal)
      events.addAbortListener(signal, () => this.#answer === answer && (this.#answer = undefined));
    this.#answer ??= answer;
    this.resume().output?.write(query);
    return undefined;
  }

  write(data: string | Uint8Array): void {
    this.#checkOpen();
    this.resume().#inputListeners.data(data);
  }

  /** Leaving the loop early closes the interface, so that the rest of the input is not read. */
  [Symbol.asyncIterator](): AsyncIterableIterator<string> {
    if (this.#queue) return this.#queue.iterator;
    const queue = new EventQueue<string>({
      highWaterMark: MAX_UNREAD_LINES,
      lowWaterMark: 1,
      pause: () => this.pause(),
      resume: () => this.resume(),
      stop: () => this.close(),
    });
    this.on('error', (error) => queue.fail(error));
    this.on('close', () => queue.finish());
    if (this.closed) queue.finish();
    return (this.#queue = queue).iterator;
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

class PromiseInterface extends Interface {
  override question(query: string, options?: unknown): Promise<string> {
    return new Promise((resolve, reject) => {
      const signal = (options as Partial<Options> | undefined)?.signal;
      if (signal) events.addAbortListener(signal, () => reject(abortError(signal.reason)));
      super.question(query, options, resolve);
    });
  }
}

const moduleFor = (
  Type: typeof Interface,
): {
  Interface: typeof Interface;
  createInterface(given: Options | Readable, output?: Output): Interface;
} => ({
  Interface: asFunction(Type),
  createInterface: (given, output) => new Type(given, output),
});

/** No output is a terminal, so there is no cursor to move. */
function doNothing(...args: unknown[]): boolean {
  const callback = args.at(-1);
  if (typeof callback === 'function') void Promise.resolve(null).then(callback as () => void);
  return true;
}

export default {
  ...moduleFor(Interface),
  clearLine: doNothing,
  clearScreenDown: doNothing,
  cursorTo: doNothing,
  moveCursor: doNothing,
  promises: moduleFor(PromiseInterface),
};
