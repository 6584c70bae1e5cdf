/** I/O on a child's socket that takes no turn of the event loop. */
import fs from 'node:fs';
import type { Socket } from 'node:net';

/** Far more than the program waits for its servers. */
const PATIENCE_MS = 30_000;
const SHORT_TEXT = 16 * 1024;
const SLICE = 32 * 1024;
const NEWLINE = 0x0a;

/** The other end is closed. */
export class Hangup extends Error {}

/** Node's sockets never block, so this waits by napping between tries. */
function transfer(attempt: () => number, deadline: number): number {
  const pillow = new Int32Array(new SharedArrayBuffer(4));
  for (let napMs = 0.05; performance.now() < deadline; napMs = Math.min(napMs * 2, 5)) {
    try {
      const bytes = attempt();
      if (bytes > 0) return bytes;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EAGAIN') {
        Atomics.wait(pillow, 0, 0, napMs);
        continue;
      }
    }
    throw new Hangup('the hutch program has gone');
  }
  throw new Error(`the hutch program did not answer in ${PATIENCE_MS} ms`);
}

/** Node has no public way to a socket's descriptor. */
const descriptorOf = (socket: Socket | undefined): number | undefined =>
  (socket as { _handle?: { fd: number } } | undefined)?._handle?.fd;

/**
 * Writes the three parts. A short text goes past the stream, which costs more than the write. A
 * long one goes in slices, since each copy of the whole would take fresh pages from the kernel.
 */
export function writeAtOnce(socket: Socket, head: string, body: string, tail: string): void {
  if (body.length <= SHORT_TEXT) return writeShort(socket, head + body + tail);
  socket.write(head);
  for (let start = 0, end; start < body.length; start = end) {
    end = start + SLICE;
    if (isHighSurrogate(body.charCodeAt(end - 1))) end++;
    socket.write(body.slice(start, end));
  }
  socket.write(tail);
}

const isHighSurrogate = (unit: number): boolean => unit >> 10 === 0x36;

function writeShort(socket: Socket, text: string): void {
  const fd = descriptorOf(socket);
  let sent = 0;
  if (fd !== undefined && socket.writableLength === 0) {
    try {
      sent = fs.writeSync(fd, text);
    } catch {
      // The stream waits if the socket is full, and reports anything else.
    }
  }
  if (sent === 0) socket.write(text);
  else if (sent < Buffer.byteLength(text)) socket.write(Buffer.from(text).subarray(sent));
}

/** Sends a line, and gives the next one. After a failure the socket is of no further use. */
export function exchange(socket: Socket | undefined, line: string): string {
  const fd = descriptorOf(socket);
  if (fd === undefined) throw new Hangup('the hutch program has gone');
  const deadline = performance.now() + PATIENCE_MS;
  const request = Buffer.from(`${line}\n`);
  for (let sent = 0; sent < request.length;) {
    sent += transfer(() => fs.writeSync(fd, request, sent), deadline);
  }
  const chunks: Buffer[] = [];
  while (chunks.at(-1)?.at(-1) !== NEWLINE) {
    const chunk = Buffer.allocUnsafe(64 * 1024);
    chunks.push(
      chunk.subarray(
        0,
        transfer(() => fs.readSync(fd, chunk), deadline),
      ),
    );
  }
  return Buffer.concat(chunks).toString();
}
