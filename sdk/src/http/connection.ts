/** Requests to a `hutch serve`, as docs/http.md has them. It needs only `fetch`. */
import { HutchError, type HutchErrorName } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';

/** A response whose status is not a success. */
export class Refusal extends Error {
  readonly status: number;
  readonly retryAfterMs: number;

  constructor(status: number, detail: string, retryAfter?: string | null) {
    super(detail);
    this.status = status;
    this.retryAfterMs = Number(retryAfter) * 1000 || 0;
  }
}

/** Whether the same request may succeed soon, or on another replica. */
export const isTransient = (error: unknown): boolean =>
  !(error instanceof Refusal) || [408, 429, 502, 503, 504].includes(error.status);

/** `invalid` is the error's name for a fault in the request itself. */
export function toHutchError(error: unknown, invalid: HutchErrorName): HutchError {
  if (error instanceof HutchError) return error;
  const { message, cause } = error as Error;
  if (!(error instanceof Refusal)) {
    const why = cause instanceof Error && cause.message ? cause.message : message;
    return new HutchError('SandboxUnavailable', `the server did not answer: ${why}`, {
      cause: error,
    });
  }
  const missing = invalid === 'InvalidConfig' ? invalid : 'UnknownRun';
  const names: Record<number, HutchErrorName> = {
    404: missing,
    429: 'SandboxBusy',
    503: 'SandboxBusy',
  };
  const other = error.status < 500 ? invalid : 'SandboxUnavailable';
  return new HutchError(names[error.status] ?? other, message);
}

async function toRefusal(response: Response): Promise<Refusal> {
  const problem = (await response.json().catch(() => undefined)) as
    { detail?: unknown } | undefined;
  const { status, headers } = response;
  const detail = typeof problem?.detail === 'string' ? problem.detail : `HTTP status ${status}`;
  return new Refusal(status, detail, headers.get('retry-after'));
}

async function* linesOf(response: Response): AsyncGenerator<string> {
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  for (let line = '', chunk; !(chunk = await reader.read()).done;) {
    const [first, ...others] = chunk.value.split('\n');
    line += first;
    for (const next of others) {
      yield line;
      line = next;
    }
  }
}

/** The JSON that answers a request: its body, or else the `result` that follows its other events. */
export async function readAnswer(
  response: Response,
  onEvent?: (name: string, data: unknown) => void,
): Promise<unknown> {
  if (!response.headers.get('content-type')?.startsWith('text/event-stream')) {
    return parseJson(await response.text());
  }
  let name = '';
  let result: unknown;
  for await (const line of linesOf(response)) {
    if (line.startsWith('event: ')) name = line.slice('event: '.length);
    if (!line.startsWith('data: ')) continue;
    const data = parseJson(line.slice('data: '.length));
    const { status, detail } = data as { status: number; detail: string };
    if (name === 'error') throw new Refusal(status, detail);
    if (name === 'result') result = data;
    else onEvent?.(name, data);
  }
  if (!result) throw new Error('its stream ended early');
  return result;
}

interface RequestOptions {
  /** JSON text. */
  body?: string;
  streams?: boolean;
  idempotencyKey?: string;
  signal?: AbortSignal;
}

export class Connection {
  readonly #base: URL;
  readonly #headers: Record<string, string>;

  /** `base` may have a path, for a server behind a prefix. */
  constructor(base: URL, token: string | undefined) {
    this.#base = new URL(base.pathname.replace(/\/?$/, '/'), base);
    this.#headers = token === undefined ? {} : { authorization: `Bearer ${token}` };
  }

  /** Rejects with a Refusal unless the status is a success. */
  async request(method: string, path: string, options: RequestOptions = {}): Promise<Response> {
    const { body, streams, idempotencyKey, signal } = options;
    const headers = { ...this.#headers };
    if (body) headers['content-type'] = 'application/json';
    if (streams) headers.accept = 'text/event-stream';
    // A header holds only ASCII, loses its outer spaces, and may be read without its quotes.
    if (idempotencyKey)
      headers['idempotency-key'] = idempotencyKey.replace(/[^!#$&-~]+/g, encodeURIComponent);
    const response = await fetch(new URL(path, this.#base), { method, headers, body, signal });
    if (!response.ok) throw await toRefusal(response);
    return response;
  }
}
