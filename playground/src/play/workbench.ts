/** The examples, the three tabs and their editors. Each example keeps the edits made to it. */
import { button, byId, fill } from '../shared/dom.ts';
import { recall, remember } from '../shared/memory.ts';
import { Editor } from './editor.ts';
import { EXAMPLES, HOST_CODE, type Example } from './examples.ts';

const TABS = ['guest', 'host', 'api'] as const;
type Tab = (typeof TABS)[number];
const HOST: Example = { title: 'Host functions', code: HOST_CODE };

export interface WorkbenchEvents {
  onPick(edited: boolean): void;
  onApiShown(): void;
}

export class Workbench {
  readonly guest = new Editor(byId('guest-panel'), 'Agent’s code', (text) =>
    this.#keep(this.#example, text),
  );
  readonly host = new Editor(byId('host-panel'), 'Host functions', (text) =>
    this.#keep(HOST, text),
  );
  readonly api = new Editor(byId('api-panel'), 'The API that the model reads');
  readonly #events: WorkbenchEvents;
  readonly #drafts = new Map<Example, string>();
  readonly #chips = EXAMPLES.map((example) => button(example.title, () => this.#pick(example)));
  #example = EXAMPLES.find(({ title }) => title === recall('example')) ?? EXAMPLES[0];
  #tab: Tab = 'guest';

  constructor(events: WorkbenchEvents) {
    this.#events = events;
    fill(byId('examples'), ...this.#chips);
    for (const tab of TABS) {
      byId(`${tab}-tab`).onclick = () => this.show(tab);
      byId(`${tab}-tab`).onkeydown = (event) => this.#moveBetweenTabs(event);
    }
    byId('reset').onclick = () => this.#reset();
    this.host.open(this.#draftOf(HOST));
    this.#open(this.#example);
  }

  get tab(): Tab {
    return this.#tab;
  }

  show(shown: Tab): void {
    this.#tab = shown;
    for (const tab of TABS) {
      byId(`${tab}-tab`).ariaSelected = String(tab === shown);
      byId(`${tab}-tab`).tabIndex = tab === shown ? 0 : -1;
      byId(`${tab}-panel`).hidden = tab !== shown;
    }
    this.#offerReset();
    if (shown === 'api') this.#events.onApiShown();
  }

  #moveBetweenTabs(event: KeyboardEvent): void {
    const at = TABS.indexOf(this.#tab);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    const tab = to === undefined ? undefined : TABS.at(to % TABS.length);
    if (!tab) return;
    event.preventDefault();
    this.show(tab);
    byId(`${tab}-tab`).focus();
  }

  #open(example: Example): void {
    this.#example = example;
    remember('example', example.title);
    for (const chip of this.#chips) chip.ariaPressed = String(chip.textContent === example.title);
    this.guest.open(this.#draftOf(example));
    this.show('guest');
  }

  #pick(example: Example): void {
    this.#open(example);
    this.#events.onPick(this.#isEdited(example));
  }

  #draftOf(example: Example): string {
    return this.#drafts.get(example) ?? recall(`draft.${example.title}`) ?? example.code;
  }

  #isEdited(example: Example): boolean {
    return this.#draftOf(example) !== example.code;
  }

  #keep(example: Example, text: string): void {
    this.#drafts.set(example, text);
    remember(`draft.${example.title}`, text === example.code ? undefined : text);
    this.#offerReset();
  }

  #offerReset(): void {
    const shown = this.#tab === 'host' ? HOST : this.#example;
    byId('reset').hidden = this.#tab === 'api' || !this.#isEdited(shown);
  }

  #reset(): void {
    if (this.#tab === 'host') this.host.replace(HOST.code);
    else this.guest.replace(this.#example.code);
  }
}
