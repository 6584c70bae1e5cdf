// The Worker's port to the page, and its clock. All that they use is captured before a guest runs,
// so that no patched method is ever handed the port.
import { unbind } from '../../../../guest/core/builtins.ts';
import type { FromWorker, ToWorker, Usage } from '../messages.ts';

const postTo = unbind<MessagePort, [unknown], void>(MessagePort.prototype.postMessage);
const dataOf = unbind<MessageEvent, [], ToWorker>(
  Object.getOwnPropertyDescriptor(MessageEvent.prototype, 'data')!.get!,
);
export const now = performance.now.bind(performance);

let port: MessagePort;
let settled = 0;
let busyMs = 0;
let logsDropped = 0;
let turnStartedAt: number | undefined;

export const post = (message: FromWorker): void => postTo(port, message);

/** The frame's one message brings the port. */
export function connect(listener: (message: ToWorker) => void): void {
  const onPort = ({ ports }: MessageEvent): void => {
    port = ports[0];
    port.onmessage = (event) => listener(dataOf(event));
    post({ kind: 'ready' });
  };
  addEventListener('message', onPort, { once: true });
}

/** Gives a way to run the task once the microtasks are done, without a timer's delay. */
export function makeLater(task: () => void): () => void {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => task();
  return () => postTo(port2, null);
}

export const countSettled = (): void => void settled++;
export const countDroppedLog = (): void => void logsDropped++;

export function usage(): Usage {
  return { busyMs: busyMs + now() - (turnStartedAt ?? now()), logsDropped };
}

let onTurnEnd = (): void => {};

/** Sets what runs after each turn, once the browser has reported its unhandled rejections. */
export function afterEachTurn(handler: () => void): void {
  onTurnEnd = handler;
}

/** Ends a turn one task later, since the browser needs a task to report an unhandled rejection. */
const reportRestLater = makeLater(() => {
  if (turnStartedAt !== undefined) return;
  onTurnEnd();
  post({ kind: 'idle', settled, busyMs, logsDropped });
});

const endTurnLater = makeLater(() => {
  ({ busyMs } = usage());
  turnStartedAt = undefined;
  reportRestLater();
});

/** Starts a turn: guest code runs from now until the microtasks are done. */
export function beginTurn(): void {
  if (turnStartedAt !== undefined) return;
  turnStartedAt = now();
  endTurnLater();
}
