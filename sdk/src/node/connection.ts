/** One `hutch rpc` child process: JSON-RPC, a message a line, on its standard streams. */
import { spawn, type ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import type { Thrown } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';
import { exchange, Hangup } from './blocking.ts';
import type { Launch } from './options.ts';
import { readAtOnce } from './reading.ts';
import { writeAtOnce } from './writing.ts';

const NEWLINE = 0x0a;
/** How long a child that was told to stop may take to close its servers and its store. */
const EXIT_TIMEOUT_MS = 10_000;

/** The program refused a request. */
export class Refusal extends Error {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

/** The program has gone, or never started. */
export class Disconnection extends Error {}

interface Message {
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string };
}

type Listener = (method: string, params: unknown, id: number | undefined) => void;

/** Params are given as JSON text, so that a caller can splice in what it has serialised before. */
export class Connection {
  readonly #child: ChildProcess;
  readonly #input: Socket;
  readonly #output: Socket;
  readonly #describeSocket: Socket | undefined;
  readonly #listener: Listener;
  readonly #waiting = new Map<number, { resolve(result: never): void; reject(e: Error): void }>();
  readonly exited: Promise<void>;
  #partial: Buffer[] = [];
  #lastId = 0;
  #loss: Disconnection | undefined;
  #isClosing = false;
  #isKeptAlive = false;

  constructor(launch: Launch, listener: Listener) {
    this.#listener = listener;
    const { program, args, isWrapped } = launch;
    // Detached, so that Ctrl-C is the application's to handle. It exits when its input closes.
    // On Windows a detached child would open a console window.
    this.#child = spawn(program, isWrapped ? args : [...args, '--describe-fd', '3'], {
      cwd: launch.folder,
      stdio: isWrapped ? ['pipe', 'pipe', 'inherit'] : ['pipe', 'pipe', 'inherit', 'pipe'],
      detached: process.platform !== 'win32',
      windowsHide: true,
    });
    this.#input = this.#child.stdin as Socket;
    this.#output = this.#child.stdout as Socket;
    this.#describeSocket = this.#child.stdio?.[3] as Socket | undefined;
    this.#describeSocket
      ?.on('error', () => {})
      .resume()
      .unref();
    this.exited = new Promise((resolve) => {
      this.#child.on('error', (error) => resolve(this.#lose(`could not start: ${error.message}`)));
      this.#child.on('close', (status, signal) =>
        resolve(this.#lose(signal ? `was killed by ${signal}` : `exited with status ${status}`)),
      );
    });
    // An error on either stream is followed by the child's 'close', which has its exit status.
    this.#input?.on('error', () => {});
    this.#output?.on('error', () => {});
    if (this.#output) readAtOnce(this.#output, (chunk) => this.#receive(chunk));
    // Only the output keeps Node alive. Once that closes, the child does, until its exit is reported.
    this.#child.unref();
    this.#output?.on('close', () => {
      this.#child.ref();
      this.#describeSocket?.destroy();
    });
  }

  get isLost(): boolean {
    return this.#loss !== undefined;
  }

  request<T>(method: string, params: string): { id: number; reply: Promise<T> } {
    const id = ++this.#lastId;
    const reply = new Promise<T>((resolve, reject) => {
      if (this.#loss) return reject(this.#loss);
      this.#send(`"id":${id},"method":"${method}","params":`, params);
      if (this.#waiting.set(id, { resolve, reject }).size === 1) this.#holdNodeOpen(true);
    });
    return { id, reply };
  }

  /** Blocks until the reply comes. The program takes only `describe` this way. */
  requestSync<T>(method: string, params: string): T {
    let line;
    try {
      line = exchange(
        this.#describeSocket,
        `{"jsonrpc":"2.0","id":1,"method":"${method}","params":${params}}`,
      );
    } catch (error) {
      this.#lose(error instanceof Hangup ? 'has gone' : 'does not answer');
      this.#child.kill('SIGKILL');
      throw error;
    }
    const { result, error } = JSON.parse(line) as Message;
    if (error) throw new Refusal(error.code, error.message);
    return result as T;
  }

  notify(method: string, params: object): void {
    this.#send(`"method":"${method}","params":`, JSON.stringify(params));
  }

  /** Holds Node open for an answer that will come as a notification. */
  keepAlive(isWanted: boolean): void {
    if (isWanted === this.#isKeptAlive) return;
    this.#isKeptAlive = isWanted;
    this.#holdNodeOpen(isWanted || this.#isClosing || this.#waiting.size > 0);
  }

  respond(id: number, result: object): void {
    this.#send(`"id":${id},"result":`, JSON.stringify(result));
  }

  respondWithError(id: number, { message, ...data }: Thrown): void {
    this.#send(`"id":${id},"error":`, JSON.stringify({ code: -32000, message, data }));
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    this.#input?.end();
    this.#describeSocket?.destroy();
    const timer = setTimeout(() => this.#child.kill('SIGKILL'), EXIT_TIMEOUT_MS);
    await this.exited;
    clearTimeout(timer);
  }

  #send(head: string, body: string): void {
    if (this.#loss || this.#isClosing || !this.#input) return;
    writeAtOnce(this.#input, `{"jsonrpc":"2.0",${head}`, body, '}\n');
  }

  #holdNodeOpen(hold: boolean): void {
    this.#output?.[hold ? 'ref' : 'unref']();
  }

  #receive(chunk: Buffer): void {
    let start = 0;
    try {
      for (let end; (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
        const line = this.#partial.length
          ? Buffer.concat([...this.#partial.splice(0), chunk.subarray(start, end)]).toString()
          : chunk.toString('utf8', start, end);
        this.#dispatch(parseJson(line) as Message);
      }
    } catch (error) {
      this.#lose(`sent a message that cannot be read: ${(error as Error).message}`);
      this.#output.destroy();
      this.#child.kill('SIGKILL');
      return;
    }
    if (start < chunk.length) this.#partial.push(chunk.subarray(start));
  }

  #dispatch({ id, method, params, result, error }: Message): void {
    if (method !== undefined) return this.#listener(method, params, id);
    const waiter = this.#waiting.get(id as number);
    if (!waiter) return;
    this.#waiting.delete(id as number);
    if (this.#waiting.size === 0) this.#holdNodeOpen(this.#isKeptAlive);
    if (error) waiter.reject(new Refusal(error.code, error.message));
    else waiter.resolve(result as never);
  }

  #lose(what: string): void {
    this.#loss ??= new Disconnection(`the hutch program ${what}`);
    for (const waiter of this.#waiting.values()) waiter.reject(this.#loss);
    this.#waiting.clear();
  }
}
