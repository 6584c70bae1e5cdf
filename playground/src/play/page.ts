/** The playground: ties the editors, the controls and the outcome together. */
import type { Caps, RunError } from 'hutch/browser';
import { button, byId } from '../shared/dom.ts';
import { recall, remember } from '../shared/memory.ts';
import { server } from '../shared/server.ts';
import { messageOf } from '../shared/text.ts';
import { Attempt, type Request } from './attempt.ts';
import { HostCodeError, loadFunctions } from './host.ts';
import { Output } from './output.ts';
import { sandboxAt, type Place } from './places.ts';
import { findServerTools } from './server-tools.ts';
import { UnknownOutcome } from './stop.ts';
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
      if (this.#attempt?.isWaiting) this.#askToReplace();
      else void this.#run();
    };
    this.#controls.onchange = () => {
      remember('place', this.#place);
      if (this.#workbench.tab === 'api') void this.#describe();
    };
    this.#stop.onclick = () => this.#attempt?.stop();
    addEventListener('keydown', (event) => this.#onKey(event));

    if (/Mac|iP/.test(navigator.platform)) byId('run-key').textContent = '⌘ ↵';
    const serverChoice = byId<HTMLInputElement>('place-server');
    serverChoice.disabled = !server.isPresent;
    if (!server.isPresent) serverChoice.title = 'Open this page from `hutch serve`';
    else if (recall('place') === 'server') serverChoice.checked = true;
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

  #askToReplace(): void {
    const dialog = byId<HTMLDialogElement>('replace-dialog');
    dialog.onsubmit = ({ submitter }) => {
      if (submitter?.id === 'replace') void this.#run();
    };
    dialog.showModal();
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
    if (outcome.status === 'rejected') return this.#fail(outcome.reason, request, output);
    output.showResult(outcome.value);
    if ('error' in outcome.value) await this.#trace(outcome.value.error, attempt, request, output);
  }

  /** Shows where an error came from: the program, a host function, or the wrong back end. */
  async #trace(error: RunError, attempt: Attempt, request: Request, output: Output): Promise<void> {
    this.#mark('guest', request.code, error.line);
    const cause = attempt.hostErrors.findLast(({ message }) => message === error.message);
    if (cause?.line) {
      output.advise(`A host function threw this, at line ${cause.line} of the host’s code.`);
      this.#mark('host', request.hostCode, cause.line);
    } else if (request.place === 'browser') {
      await this.#offerServer(request.code, error, output);
    }
  }

  /** Unless the text has been edited since the run began. */
  #mark(tab: 'guest' | 'host', code: string, line: number | undefined): void {
    if (line === undefined || code !== this.#workbench[tab].text) return;
    this.#workbench.show(tab);
    this.#workbench[tab].markError(line);
  }

  async #offerServer(code: string, error: RunError, output: Output): Promise<void> {
    const name = await findServerTools(code, error);
    if (name === undefined) return;
    const runThere = button('Run on the server', () => {
      byId('place-server').click();
      this.#controls.requestSubmit();
    });
    output.advise(`This program uses ${name}, which only the hutch server has.`, runThere);
  }

  #fail(thrown: unknown, { hostCode }: Request, output: Output): void {
    if (thrown instanceof HostCodeError) {
      output.showFailure('The host’s code failed', thrown);
      this.#workbench.show('host');
      this.#mark('host', hostCode, thrown.line);
    } else if (thrown instanceof UnknownOutcome) {
      output.showUnknown(thrown.message);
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
