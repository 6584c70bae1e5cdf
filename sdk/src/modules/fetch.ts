/** A guest's `fetch`, answered by the application's handler. The guest's side is in guest/capabilities. */
import { pairsOf } from '../../../guest/workers/rpc/platform.ts';
import type { DefinedModule } from '../core/engine.ts';
import { DefinedFunction, type CallContext } from '../core/functions.ts';
import { valueOf, type Sandboxes } from './services.ts';
import type { FetchHandler } from './types.ts';

interface GuestRequest {
  url: string;
  method: string;
  /** Name, value, name, value... */
  headers: string[];
  redirect: RequestRedirect;
  body?: Uint8Array<ArrayBuffer>;
}

interface GuestResponse {
  status: number;
  statusText: string;
  headers: string[];
  body: Uint8Array;
}

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const SAFE_METHODS = ['GET', 'HEAD', 'OPTIONS'];
const CONNECTION_HEADERS = /^(host|connection|content-length|transfer-encoding|upgrade|expect)$/i;
const CREDENTIAL_HEADERS = /^(authorization|cookie|proxy-authorization)$/i;
const BODY_HEADERS = /^content-(type|encoding|language|location)$/i;

const SEND = `const response = await fetch(input.url, { ...input, redirect: 'manual' });
const { status, statusText, headers } = response;
const body = new Uint8Array(await response.arrayBuffer());
return { status, statusText, headers: [...headers].flat(), body };`;

const without = (flat: string[], names: RegExp): string[] =>
  pairsOf(flat)
    .filter(([name]) => !names.test(name))
    .flat();

async function send(sandboxes: Sandboxes, request: Request): Promise<GuestResponse> {
  const { url, method, signal } = request;
  const body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
  const input = { url, method, headers: [...request.headers], body };
  const sandbox = await sandboxes.trusted();
  return valueOf(await sandbox.run<GuestResponse>({ code: SEND, input, signal }));
}

/** Sends one request to the handler. Redirects are manual, so that the handler sees each of them. */
async function askHandler(
  handler: FetchHandler,
  sandboxes: Sandboxes,
  { url, method, headers, body }: GuestRequest,
  context: CallContext,
): Promise<GuestResponse> {
  if (!/^https?:/i.test(url)) throw new TypeError('only http and https URLs are allowed');
  const { signal } = context;
  const init = { method, headers: pairsOf(without(headers, CONNECTION_HEADERS)), body, signal };
  const answer = await handler(new Request(url, { ...init, redirect: 'manual' }), context);
  if (answer instanceof Request) return send(sandboxes, new Request(answer, { signal }));
  if (!(answer instanceof Response) || answer.type === 'error') {
    throw new TypeError(`network access to ${new URL(url).host} is not allowed`);
  }
  const { status, statusText } = answer;
  const bytes = new Uint8Array(await answer.arrayBuffer());
  return { status, statusText, headers: [...answer.headers].flat(), body: bytes };
}

/** The next request, made from the guest's own so that nothing which the handler added follows. */
function redirect(request: GuestRequest, status: number, location: string): GuestRequest {
  if (request.redirect === 'error') throw new TypeError('the server redirected');
  const url = new URL(location, request.url);
  const next = { ...request, url: url.href };
  if (url.origin !== new URL(request.url).origin) {
    next.headers = without(next.headers, CREDENTIAL_HEADERS);
  }
  const losesBody =
    status === 303 ? next.method !== 'HEAD' : status < 303 && next.method === 'POST';
  if (!losesBody) return next;
  return { ...next, method: 'GET', body: undefined, headers: without(next.headers, BODY_HEADERS) };
}

export function defineFetch(handler: FetchHandler, sandboxes: Sandboxes): DefinedModule {
  async function follow(request: GuestRequest, context: CallContext): Promise<object> {
    for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
      const response = await askHandler(handler, sandboxes, request, context);
      const location = pairsOf(response.headers).find(([name]) => name === 'location')?.[1];
      if (!location || !REDIRECTS.includes(response.status) || request.redirect === 'manual') {
        return { ...response, url: request.url, redirected: hop > 0 };
      }
      request = redirect(request, response.status, location);
    }
    throw new TypeError(`there were more than ${MAX_REDIRECTS} redirects`);
  }

  const get = (request: GuestRequest, context: CallContext): Promise<object> => {
    if (SAFE_METHODS.includes(request.method)) return follow(request, context);
    throw new TypeError('only GET, HEAD and OPTIONS count as reading');
  };
  const functions = [
    new DefinedFunction('get', { call: get, readOnly: true }),
    new DefinedFunction('send', { call: follow, durable: true }),
  ];
  return {
    spec: {
      name: 'fetch',
      description: 'The global fetch is available. The host may refuse or rewrite a request.',
      functions: functions.map((fn) => fn.spec),
    },
    functions: new Map(functions.map((fn) => [fn.name, fn])),
  };
}
