// A new, unconfined Node process for each run, which calls the host over Node's IPC channel.
import { spawn } from 'node:child_process';

const CHILD = `
  let settle;
  const orders = { list: (input) => new Promise((resolve) => { settle = resolve; process.send({ input }); }) };
  process.on('message', async ({ code, answer }) => {
    if (!code) return settle(answer);
    const value = await new (async () => {}).constructor('orders', code)(orders);
    process.send({ done: true, value }, () => process.exit());
  });`;

export function runInSubprocess(code, list) {
  const child = spawn(process.execPath, ['-e', CHILD], {
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  child.send({ code });
  return new Promise((resolve, reject) => {
    child.on('close', (status) => reject(new Error(`the subprocess exited with status ${status}`)));
    child.on('message', async ({ done, value, input }) =>
      done ? resolve(value) : child.send({ answer: await list(input) }),
    );
  });
}

export const open = () => ({ prepare: (code, list) => () => runInSubprocess(code, list) });
