// Carries `fetch` to the host: src/providers/network/fetch.c, or an SDK's handler.
import { capability, type Capability } from '../core/core.unit.ts';
import { function_flag } from '../../src/wire/numbers.ts';
import { isStream, takeBody } from '../web/http/body.ts';
import { signalOf, type Request } from '../web/http/request.ts';
import { Headers, makeImmutable } from '../web/http/headers.unit.ts';
import { receivedResponse, Response } from '../web/http/response.ts';

interface Reply {
  status: number;
  statusText: string;
  url: string;
  redirected: boolean;
  /** Name, value, name, value... */
  headers: string[];
  body?: Uint8Array;
}

const SAFE_METHODS = ['GET', 'HEAD', 'OPTIONS'];

let lastAbortId = 0;

async function exchange(network: Capability, request: Request, abortId?: number): Promise<Reply> {
  const { url, method, redirect } = request;
  const name = SAFE_METHODS.includes(method) ? 'get' : 'send';
  const headers = [...request.headers.entries()].flat();
  // The key is `ticket` because a replay compares these arguments with those in stored journals.
  const head = { url, method, redirect, ticket: abortId, headers };
  const content = takeBody(request);
  // An SDK's handler takes the body inside the value, and not as the frame's bytes.
  const isInline = (network.functions[name]?.flags ?? 0) & function_flag.FUNCTION_CLONES;
  const needsBytes = isStream(content) || (isInline && content !== null);
  const body = needsBytes
    ? new Uint8Array(await new Response(content).arrayBuffer())
    : (content ?? undefined);
  if (isInline) return (await network.call(name, { ...head, body })).value as Reply;
  const { value, bytes } = await network.call(name, head, body);
  return { ...(value as Reply), body: bytes && new Uint8Array(bytes) };
}

/** `fetch` itself rejects on an abort. This stops the request too, where the host can. */
async function abortable(network: Capability, request: Request): Promise<Reply> {
  const signal = signalOf(request);
  if (!signal || !network.functions.abort) return exchange(network, request);
  const abortId = ++lastAbortId;
  const abort = (): void => void network.call('abort', abortId).catch(() => {});
  signal.addEventListener('abort', abort);
  try {
    return await exchange(network, request, abortId);
  } finally {
    signal.removeEventListener('abort', abort);
  }
}

export async function sendToHost(request: Request): Promise<Response> {
  const network = capability('fetch');
  if (!network) {
    throw new TypeError(
      `Network access is not allowed, so ${request.url} cannot be fetched. Use the functions of ` +
        '`sdk`, or ask whoever runs this sandbox to allow the host with --allow-net.',
    );
  }
  const { headers: flat, body, ...head } = await abortable(network, request);
  const headers = flat.flatMap((name, index) => (index % 2 ? [] : [[name, flat[index + 1]]]));
  return receivedResponse(head, makeImmutable(new Headers(headers)), body ?? null);
}
