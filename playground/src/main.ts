/** The page's frame: its three views, the theme and the token. */
import { GatewayPage } from './gateway/page.ts';
import { Playground } from './play/page.ts';
import { RunsPage } from './runs/page.ts';
import { byId } from './shared/dom.ts';
import { recall, remember } from './shared/memory.ts';
import { Poller } from './shared/poller.ts';
import { server } from './shared/server.ts';

const VIEWS = ['playground', 'runs', 'gateway'];

/** An approver's link has its token in the fragment, which no server is sent. */
function takeTokenFromLink(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return;
  history.replaceState(null, '', '#runs');
  if (!server.isPresent || !/^[!-~]+$/.test(token)) return;
  server.useToken(token, 'link');
  byId('link-welcome').hidden = false;
}

/** A link chooses the view and nothing else: it carries no code, and starts no run. */
function showView(poller: Poller | undefined): void {
  const shown = (poller && VIEWS.find((view) => location.hash === `#${view}`)) ?? 'playground';
  for (const view of VIEWS) {
    byId(`${view}-page`).hidden = view !== shown;
    byId(`${view}-link`).ariaCurrent = view === shown ? 'page' : null;
  }
  document.title = `hutch ${shown}`;
  poller?.refresh();
}

function setUpTheme(): void {
  const toggle = byId('theme-button');
  const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
  let chosen = recall('theme');
  const isDark = (): boolean => (chosen ? chosen === 'dark' : systemIsDark.matches);
  const apply = (): void => {
    if (chosen) document.documentElement.dataset.theme = chosen;
    toggle.ariaPressed = String(isDark());
  };
  toggle.onclick = () => {
    remember('theme', (chosen = isDark() ? 'light' : 'dark'));
    apply();
  };
  systemIsDark.onchange = apply;
  apply();
}

function setUpTokenDialog(): void {
  const dialog = byId<HTMLDialogElement>('token-dialog');
  const field = byId<HTMLInputElement>('token');
  byId('token-button').onclick = () => {
    field.placeholder = server.token ? 'A token is in use' : '';
    dialog.returnValue = '';
    dialog.showModal();
  };
  dialog.onclose = () => {
    if (dialog.returnValue === 'forget') server.useToken(undefined, 'dialog');
    if (dialog.returnValue === 'use' && field.value.trim())
      server.useToken(field.value.trim(), 'dialog');
    field.value = '';
  };
}

takeTokenFromLink();
setUpTheme();
setUpTokenDialog();
new Playground();
byId('dismiss-welcome').onclick = () => (byId('link-welcome').hidden = true);
const poller = server.isPresent ? new Poller([new RunsPage(), new GatewayPage()]) : undefined;
showView(poller);
addEventListener('hashchange', () => {
  takeTokenFromLink();
  showView(poller);
});
