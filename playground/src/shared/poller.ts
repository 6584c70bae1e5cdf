/** Keeps the server's pages up to date, and says so when the server cannot be asked. */
import { byId, setNotice } from './dom.ts';
import { hasStatus, server, type Status } from './server.ts';
import { messageOf } from './text.ts';

export interface PolledPage {
  readonly element: HTMLElement;
  /** Called for a hidden page too, though less often. */
  refresh(status: Status): Promise<unknown>;
  /** Drops what an earlier token was shown. */
  clear(): void;
}

const SHOWN_POLL_MS = 1000;
const HIDDEN_POLL_MS = 5000;

export class Poller {
  readonly #pages: PolledPage[];
  #timer: ReturnType<typeof setTimeout> | undefined;
  /** Polls take turns, so that an older reply never replaces a newer. */
  #turn = Promise.resolve();

  constructor(pages: PolledPage[]) {
    this.#pages = pages;
    document.addEventListener('visibilitychange', () => this.refresh());
    addEventListener('stale', () => this.refresh());
    server.addEventListener('token', () => {
      this.#turn = this.#turn.then(() => this.#clear());
      this.refresh();
    });
  }

  refresh(): void {
    this.#turn = this.#turn.then(() => this.#poll());
  }

  async #poll(): Promise<void> {
    clearTimeout(this.#timer);
    if (document.hidden) return;
    const failure = await this.#refreshPages().catch((thrown: unknown) => thrown);
    const isLocked = hasStatus(failure, 401);
    document.body.toggleAttribute('data-locked', isLocked);
    const problem = failure ? messageOf(failure) : '';
    const caveat = problem && !isLocked ? ' What this page shows may be out of date.' : '';
    setNotice(byId('server-notice'), problem + caveat);
    // Only another token can help, and that starts a poll.
    if (isLocked) return this.#clear();
    const isShown = this.#pages.some((page) => !page.element.hidden);
    this.#timer = setTimeout(() => this.refresh(), isShown ? SHOWN_POLL_MS : HIDDEN_POLL_MS);
  }

  async #refreshPages(): Promise<void> {
    const status = await server.readStatus();
    await finishAll(this.#pages.map((page) => page.refresh(status)));
  }

  #clear(): void {
    for (const page of this.#pages) page.clear();
  }
}

/** Unlike Promise.all, it rejects only when no part is still under way. */
export async function finishAll(parts: Promise<unknown>[]): Promise<void> {
  await Promise.allSettled(parts);
  await Promise.all(parts);
}
