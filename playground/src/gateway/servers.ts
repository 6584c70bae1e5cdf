/** Each configured server's state, and signing in to one. */
import { actionButton } from '../shared/action.ts';
import { alertNotice, arrange, byId, element, fill } from '../shared/dom.ts';
import { statusBadge } from '../shared/report.ts';
import { server, type ToolServer } from '../shared/server.ts';
import { plural, revealed } from '../shared/text.ts';

/** The advice in a sign-in's problem is for a model, so here it is folded away. */
function problemOf(problem: string, needsSignIn: boolean): HTMLElement {
  if (!needsSignIn) return element('p.problem', revealed(problem));
  const summary = element('summary.problem', 'It needs sign-in.');
  return element('details', summary, element('p.none', revealed(problem)));
}

class ServerRow {
  readonly #name: string;
  readonly #state = element('div');
  readonly #facts = element('div');
  readonly #notice = alertNotice();
  /** The link and the field for pasting, while a sign-in that this tab began is under way. */
  readonly #steps = element('div.sign-in');
  readonly #signIn: HTMLElement;
  readonly element: HTMLElement;
  #shown = '';
  #wasSigningIn = false;

  constructor(name: string) {
    this.#name = name;
    this.#signIn = actionButton({
      label: 'Sign in',
      subject: `to ${name}`,
      notice: this.#notice,
      perform: () => this.#startSignIn(),
    });
    const body = element('div', this.#facts, this.#notice, this.#steps);
    this.element = element('li', this.#state, body, element('div.actions', this.#signIn));
  }

  update(entry: ToolServer): void {
    const { name, state, problem, target, tools, signIn, isSigningIn, signInProblem } = entry;
    const canSignIn = signIn === 'needed' || signIn === 'none';
    if (!canSignIn || (this.#wasSigningIn && !isSigningIn)) fill(this.#steps);
    this.#wasSigningIn = Boolean(isSigningIn);
    if (this.#shown === JSON.stringify(entry)) return;
    this.#shown = JSON.stringify(entry);

    this.#signIn.hidden = !canSignIn;
    this.#signIn.className = signIn === 'needed' ? 'primary' : 'quiet';
    const facts = [tools > 0 && plural(tools, 'tool'), signIn === 'done' && 'signed in', target];
    fill(this.#state, statusBadge(state));
    fill(
      this.#facts,
      element('h3', revealed(name)),
      element('p.run-facts', revealed(facts.filter(Boolean).join(' · '))),
      problem && problemOf(problem, signIn === 'needed'),
      signInProblem && element('p.problem', 'The last sign-in failed: ', revealed(signInProblem)),
    );
  }

  #post(body: object): Promise<string> {
    return server.request('POST', `v1/servers/${encodeURIComponent(this.#name)}/sign-in`, body);
  }

  async #startSignIn(): Promise<void> {
    const link = new URL((JSON.parse(await this.#post({})) as { link: string }).link);
    if (!/^https?:$/.test(link.protocol)) throw new Error('The sign-in page is not a web address.');
    const anchor = Object.assign(element('a', `Sign in at ${link.host}`), {
      href: link.href,
      target: '_blank',
      rel: 'noopener noreferrer',
    });
    const address = Object.assign(document.createElement('input'), { autocomplete: 'off' });
    const finish = actionButton({
      label: 'Finish',
      subject: `signing in to ${this.#name}`,
      notice: this.#notice,
      perform: () => this.#post({ address: address.value.trim() }),
    });
    address.onkeydown = ({ key }) => void (key === 'Enter' && finish.click());
    const advice = 'If that ends at a page that does not load, paste the page’s address here';
    fill(this.#steps, anchor, element('label', advice, address), finish);
    anchor.focus();
  }
}

export class ServerList {
  #rows = new Map<string, ServerRow>();

  show(servers: ToolServer[]): void {
    this.#rows = new Map(
      servers.map((entry) => {
        const row = this.#rows.get(entry.name) ?? new ServerRow(entry.name);
        row.update(entry);
        return [entry.name, row];
      }),
    );
    arrange(
      byId('servers'),
      Array.from(this.#rows.values(), (row) => row.element),
    );
    byId('no-servers').hidden = servers.length > 0;
  }

  clear(): void {
    this.show([]);
    byId('no-servers').hidden = true;
  }
}
