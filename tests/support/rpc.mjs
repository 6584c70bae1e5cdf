import { createInterface } from 'node:readline';
import { Scratch } from './hutch.mjs';

/** A client of `hutch rpc`, in a scratch home. */
export function connect(t, args = []) {
  const child = new Scratch(t).start(['rpc', ...args]);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const write = (text) => child.stdin.write(`${text}\n`);
  const nextLine = async () => (await lines.next()).value;
  const next = async () => JSON.parse(await nextLine());
  const send = (message) => write(JSON.stringify({ jsonrpc: '2.0', ...message }));
  const ask = (method, params) => (send({ id: 'q', method, params }), next());
  return { child, write, nextLine, next, send, ask };
}
