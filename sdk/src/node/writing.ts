/** Writes a message to a child's socket with as few copies as Node allows. It never waits. */
import fs from 'node:fs';
import type { Socket } from 'node:net';

const SHORT_TEXT = 16 * 1024;
const SLICE = 32 * 1024;

/** Node has no public way to a socket's descriptor. */
export const descriptorOf = (socket: Socket | undefined): number | undefined =>
  (socket as { _handle?: { fd: number } } | undefined)?._handle?.fd;

/**
 * Writes the three parts. A short text bypasses the stream, which costs more than the write. A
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
