/** The confinement: a Worker in a frame of its own, whose origin is opaque and whose policy allows no request. */
import { HutchError } from '../core/errors.ts';
import { readMessage, type FromWorker, type ToWorker } from './messages.ts';
import type { Settings } from './options.ts';
import workerScript from './worker/main.ts?script';

/**
 * A Worker from a blob inherits the policy. Guest code never runs in the frame itself, which could
 * navigate. The frame refuses to work with a real origin, since whoever embeds it sends the script.
 */
export const FRAME_HTML = `<!doctype html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; worker-src blob:">
<title>hutch</title>
<script>
onmessage = ({ source, data, ports: [workerPort, framePort] }) => {
  if (source !== parent || origin !== 'null') return;
  onmessage = null;
  const fail = (error) => framePort.postMessage({ kind: 'failed', why: error.message || 'it was refused' });
  try {
    const worker = new Worker(URL.createObjectURL(new Blob([data], { type: 'text/javascript' })));
    worker.onerror = fail;
    worker.postMessage(null, [workerPort]);
    framePort.onmessage = () => worker.terminate();
  } catch (error) {
    fail(error);
  }
};
</script>
`;

const ADVICE = "If the page's content security policy is the cause, give createSandbox a frameUrl";

export class FramedWorker {
  /** Rejects with a HutchError, and the frame is then gone. */
  readonly ready: Promise<void>;
  readonly #frame = document.createElement('iframe');
  readonly #toWorker = new MessageChannel();
  readonly #toFrame = new MessageChannel();
  #listener: (message: FromWorker) => void = () => {};
  #loads = 0;

  constructor({ frameUrl, container, bootTimeoutMs }: Settings) {
    for (const { port1 } of [this.#toWorker, this.#toFrame]) {
      port1.onmessage = port1.onmessageerror = ({ data }) => this.#listener(readMessage(data));
    }
    const frame = this.#frame;
    frame.sandbox.add('allow-scripts');
    frame.style.display = 'none';
    frame.referrerPolicy = 'no-referrer';
    if (frameUrl === undefined) frame.srcdoc = FRAME_HTML;
    else frame.src = String(frameUrl);
    frame.onload = () => this.#onLoad();
    (container ?? document.documentElement).append(frame);
    this.ready = this.#awaitReady(bootTimeoutMs);
  }

  /** False once the page has removed or moved the frame, which ends its Worker. */
  get isPresent(): boolean {
    return this.#frame.isConnected && this.#loads <= 1;
  }

  /** Has the Worker check that its origin and its network policy confine it. */
  check(timeoutMs: number): Promise<void> {
    this.send({ kind: 'check' });
    return this.#awaitReady(timeoutMs);
  }

  listen(listener: (message: FromWorker) => void): void {
    this.#listener = listener;
  }

  send(message: ToWorker): void {
    this.#toWorker.port1.postMessage(message);
  }

  destroy(): void {
    this.#listener({ kind: 'failed', why: 'it was stopped' });
    this.#listener = () => {};
    this.#toWorker.port1.close();
    this.#toFrame.port1.postMessage('terminate');
    this.#toFrame.port1.close();
    this.#frame.remove();
  }

  #onLoad(): void {
    if (++this.#loads > 1) return;
    // An opaque origin has no name to address it by.
    const ports = [this.#toWorker.port2, this.#toFrame.port2];
    this.#frame.contentWindow?.postMessage(workerScript, '*', ports);
  }

  async #awaitReady(timeoutMs: number): Promise<void> {
    const late = { kind: 'failed', why: `no answer came in ${timeoutMs} ms` } as const;
    const timer = setTimeout(() => this.#listener(late), timeoutMs);
    const message = await new Promise<FromWorker>((resolve) => this.listen(resolve));
    clearTimeout(timer);
    if (message.kind === 'ready') return;
    this.destroy();
    const why = message.kind === 'failed' ? message.why : 'it sent an unexpected message';
    throw new HutchError('SandboxUnavailable', `a confined Worker cannot start: ${why}. ${ADVICE}`);
  }
}
