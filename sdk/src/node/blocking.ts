/** A request and its reply on a child's socket, with no turn of the event loop. */
import fs from 'node:fs';
import type { Socket } from 'node:net';
import { descriptorOf } from './writing.ts';

/** Far longer than hutch waits for its MCP servers before it answers. */
const TIMEOUT_MS = 30_000;
const NEWLINE = 0x0a;

/** Thrown when hutch has closed its end of the socket. */
export class Hangup extends Error {}

/** Node's sockets never block, so this sleeps between tries. */
function transfer(attempt: () => number, deadline: number): number {
  const sleeper = new Int32Array(new SharedArrayBuffer(4));
  for (let sleepMs = 0.05; performance.now() < deadline; sleepMs = Math.min(sleepMs * 2, 5)) {
    try {
      const bytes = attempt();
      if (bytes > 0) return bytes;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EAGAIN') {
        Atomics.wait(sleeper, 0, 0, sleepMs);
        continue;
      }
    }
    throw new Hangup('the hutch program has gone');
  }
  throw new Error(`the hutch program did not answer in ${TIMEOUT_MS} ms`);
}

/** Sends a line, and gives the next one. After a failure the socket is of no further use. */
export function exchange(socket: Socket | undefined, line: string): string {
  const fd = descriptorOf(socket);
  if (fd === undefined) throw new Hangup('the hutch program has gone');
  const deadline = performance.now() + TIMEOUT_MS;
  const request = Buffer.from(`${line}\n`);
  for (let sent = 0; sent < request.length;) {
    sent += transfer(() => fs.writeSync(fd, request, sent), deadline);
  }
  const chunks: Buffer[] = [];
  while (chunks.at(-1)?.at(-1) !== NEWLINE) {
    const chunk = Buffer.allocUnsafe(64 * 1024);
    const size = transfer(() => fs.readSync(fd, chunk), deadline);
    chunks.push(chunk.subarray(0, size));
  }
  return Buffer.concat(chunks).toString();
}
