/** The playground: ties the editors, the controls and the outcome together. */
import type { Caps, RunResult } from 'hutch/browser';
import { byId } from '../shared/dom.ts';
import { server } from '../shared/server.ts';
import { messageOf } from '../shared/text.ts';
import { Attempt } from './attempt.ts';
import { HostCodeError, loadFunctions } from './host.ts';
import { Output } from './output.ts';
import { sandboxAt, type Place } from './places.ts';
import { Workbench } from './workbench.ts';

export class Playground {
  readonly #controls = byId<HTMLFormElement>('controls');
  readonly #stop = byId<HTMLButtonElement>('stop');
  readonly #workbench = new Workbench({
    // An edited example may call a real tool, so it waits for Run.
    onPick: (edited) => edited || this.#controls.requestSubmit(),
    onApiShown: () => void this.#describe(),
  });
  #attempt: Attempt | undefined;
  #descriptions = 0;

  constructor() {
    this.#controls.onsubmit = (event) => {
      event.preventDefault();
      void this.#run();
    };
    this.#controls.onchange = () => this.#workbench.tab === 'api' && void this.#describe();
    this.#stop.onclick = () => this.#attempt?.stop();
    addEventListener('keydown', (event) => this.#onKey(event));

    if (/Mac|iP/.test(navigator.platform)) byId('run-key').textContent = '⌘ ↵';
    const serverChoice = byId<HTMLInputElement>('place-server');
    serverChoice.disabled = !server.isPresent;
    if (!server.isPresent) serverChoice.title = 'Open this page from `hutch serve`';
    // So that the first run finds a warm Worker.
    void sandboxAt('browser');
  }

  get #place(): Place {
    return new FormData(this.#controls).get('place') as Place;
  }

  get #caps(): Caps {
    const form = new FormData(this.#controls);
    const milliseconds = (name: string): number => Math.round(Number(form.get(name)) * 1000);
    return {
      timeoutMs: milliseconds('timeout'),
      busyMs: milliseconds('busy'),
      maxOps: Number(form.get('calls')),
    };
  }

  #onKey(event: KeyboardEvent): void {
    if (byId('playground-page').hidden || document.querySelector('dialog[open]')) return;
    if (!(event.ctrlKey || event.metaKey) || event.repeat) return;
    if (event.key === 'Enter') this.#controls.requestSubmit();
    else if (event.key === '.') this.#attempt?.stop();
    else return;
    event.preventDefault();
  }

  /** Takes the place of a run that is under way. */
  async #run(): Promise<void> {
    const { guest, host } = this.#workbench;
    const request = { code: guest.text, hostCode: host.text, caps: this.#caps, place: this.#place };
    this.#attempt?.stop();
    const output = new Output();
    const attempt = (this.#attempt = new Attempt(request, output));
    this.#stop.disabled = false;
    for (const editor of [guest, host]) editor.markError(undefined);

    const [outcome] = await Promise.allSettled([attempt.run()]);
    if (attempt !== this.#attempt) return;
    if (document.activeElement === this.#stop) byId('run').focus({ preventScroll: true });
    this.#stop.disabled = true;
    if (outcome.status === 'fulfilled') this.#conclude(outcome.value, request.code, output);
    else this.#fail(outcome.reason, output);
  }

  #conclude(result: RunResult, code: string, output: Output): void {
    output.showResult(result);
    const line = 'error' in result ? result.error.line : undefined;
    if (line === undefined || code !== this.#workbench.guest.text) return;
    this.#workbench.show('guest');
    this.#workbench.guest.markError(line);
  }

  #fail(thrown: unknown, output: Output): void {
    if (thrown instanceof HostCodeError) {
      output.showFailure('The host’s code failed', thrown);
      this.#workbench.show('host');
      this.#workbench.host.markError(thrown.line);
    } else {
      const name = thrown instanceof Error ? thrown.name : 'Error';
      output.showFailure('The run could not go ahead', { name, message: messageOf(thrown) });
    }
  }

  async #describe(): Promise<void> {
    const { host, api } = this.#workbench;
    const turn = ++this.#descriptions;
    const text = await Promise.all([loadFunctions(host.text), sandboxAt(this.#place)])
      .then(([functions, sandbox]) => sandbox.describe(functions))
      .catch((thrown) => `There is no API to show:\n${messageOf(thrown)}`.replace(/^/gm, '// '));
    if (turn === this.#descriptions) api.open(text);
  }
}
