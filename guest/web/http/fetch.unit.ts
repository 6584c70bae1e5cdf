// fetch, Request and Response, and what a transport needs in order to carry them.
import { sendToHost } from '../../capabilities/transport.ts';
import { Request, signalOf, type RequestInit } from './request.ts';
import type { Response } from './response.ts';

export { flatHeadersOf, takeBody, type Content } from './body.ts';
export { receivedRequest, Request, signalOf, toAbsoluteUrl } from './request.ts';
export { receivedResponse, Response } from './response.ts';

export async function fetch(input: unknown, init?: RequestInit): Promise<Response> {
  const request = new Request(input, init);
  if (request.integrity) throw new TypeError('The integrity option is not supported');
  const signal = signalOf(request);
  if (!signal) return sendToHost(request);

  signal.throwIfAborted();
  const { promise: aborted, reject } = Promise.withResolvers<never>();
  const onAbort = (): void => reject(signal.reason);
  signal.addEventListener('abort', onAbort);
  try {
    return await Promise.race([sendToHost(request), aborted]);
  } finally {
    signal.removeEventListener('abort', onAbort);
  }
}
