/** The Gateway page: the servers, their tools, the grants and the sessions. */
import { actionButton } from '../shared/action.ts';
import { byId, element, setNotice } from '../shared/dom.ts';
import { finishAll, type PolledPage } from '../shared/poller.ts';
import { server } from '../shared/server.ts';
import { formatTime, plural, revealed } from '../shared/text.ts';
import { PolledList } from './list.ts';
import { ServerList } from './servers.ts';

interface Tool {
  fn: string;
  description: string;
  policy: keyof typeof POLICIES;
}

interface Grant {
  id: string;
  fn: string;
  target?: string;
  createdAt: string;
}

interface Session {
  name: string;
  runs: number;
  bytes: number;
  updatedAt: string;
  lost?: string;
}

const POLICIES = {
  allow: { tone: 'good', label: 'runs freely' },
  ask: { tone: 'wait', label: 'needs approval' },
  granted: { tone: 'good', label: 'has a grant' },
  require: { tone: 'wait', label: 'asks every run' },
};
const SEARCH_DELAY_MS = 150;

function toolLine({ fn, description, policy }: Tool): HTMLElement {
  const { tone, label } = POLICIES[policy];
  return element(
    'li',
    element('div', element('code', revealed(fn)), element('p.about', revealed(description))),
    element(`span.badge.${tone}`, label),
  );
}

function deleteButton(label: string, subject: string, list: string, id: string): HTMLElement {
  const perform = (): Promise<string> =>
    server.request('DELETE', `v1/${list}/${encodeURIComponent(id)}`);
  return actionButton({ label, subject, notice: byId(`${list}-notice`), perform });
}

function grantLine({ id, fn, target, createdAt }: Grant): HTMLElement {
  const facts = [target && `on ${target}`, `since ${formatTime(createdAt)}`].filter(Boolean);
  return element(
    'li',
    element(
      'div',
      element('code', revealed(fn)),
      element('p.run-facts', revealed(facts.join(' · '))),
    ),
    deleteButton('Revoke', fn, 'grants', id),
  );
}

function sessionLine({ name, runs, bytes, updatedAt, lost }: Session): HTMLElement {
  const facts = [plural(runs, 'run'), plural(bytes, 'byte'), `last used ${formatTime(updatedAt)}`];
  return element(
    'li',
    element(
      'div',
      element('code', revealed(name)),
      element('p.run-facts', facts.join(' · ')),
      lost && element('p.problem', 'Lost: ', revealed(lost)),
    ),
    deleteButton('End', `session ${name}`, 'sessions', name),
  );
}

export class GatewayPage implements PolledPage {
  readonly element = byId('gateway-page');
  readonly #query = byId<HTMLInputElement>('tool-query');
  readonly #servers = new ServerList();
  readonly #tools = new PolledList('tools', toolLine);
  readonly #grants = new PolledList('grants', grantLine);
  readonly #sessions = new PolledList('sessions', sessionLine);
  /** The query and the servers that the tools were last read for. */
  #searched = '';
  #found: Tool[] = [];
  #granted = new Set<string>();

  constructor() {
    let timer: ReturnType<typeof setTimeout> | undefined;
    this.#query.oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(() => dispatchEvent(new Event('stale')), SEARCH_DELAY_MS);
    };
  }

  async refresh(): Promise<void> {
    if (this.element.hidden) return;
    const parts = [this.#readServersAndTools(), this.#readGrants(), this.#readSessions()];
    // The grants and the sessions need the store, but the tools can be shown without it.
    await finishAll(parts).finally(() => this.#drawTools());
  }

  #drawTools(): void {
    this.#tools.show(
      this.#found.map((tool) =>
        tool.policy === 'ask' && this.#granted.has(tool.fn) ? { ...tool, policy: 'granted' } : tool,
      ),
    );
  }

  clear(): void {
    for (const list of [this.#servers, this.#tools, this.#grants, this.#sessions]) list.clear();
    for (const id of ['more-tools', 'grants-notice', 'sessions-notice']) setNotice(byId(id));
    this.#searched = '';
    this.#found = [];
  }

  async #readServersAndTools(): Promise<void> {
    const servers = await server.listServers();
    this.#servers.show(servers);
    const query = this.#query.value.trim();
    const searched = JSON.stringify([query, servers]);
    if (searched === this.#searched) return;
    const { tools, total } = await server.read<{ tools: Tool[]; total: number }>(
      `v1/tools?${new URLSearchParams({ query })}`,
    );
    this.#searched = searched;
    this.#found = tools;
    const count = `${tools.length} of ${plural(total, 'tool')}`;
    setNotice(byId('more-tools'), tools.length && tools.length < total ? count : '');
  }

  async #readGrants(): Promise<void> {
    const { grants } = await server.read<{ grants: Grant[] }>('v1/grants');
    this.#grants.show(grants);
    this.#granted = new Set(grants.map(({ fn }) => fn));
  }

  async #readSessions(): Promise<void> {
    this.#sessions.show((await server.read<{ sessions: Session[] }>('v1/sessions')).sessions);
  }
}
