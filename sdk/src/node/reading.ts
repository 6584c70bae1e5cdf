/** Reads a child's socket with as little work as Node allows. */
import type { Socket } from 'node:net';

/**
 * Takes each chunk as the socket hands it to its stream, whose bookkeeping costs more than a short
 * message does. A runtime that does not hand it over by `push` is served by the usual event.
 */
export function readAtOnce(socket: Socket, receive: (chunk: Buffer) => void): void {
  const push = socket.push.bind(socket);
  socket.push = (chunk: Buffer | null): boolean => {
    if (chunk === null) return push(chunk);
    receive(chunk);
    return true;
  };
  socket.on('data', receive);
}
