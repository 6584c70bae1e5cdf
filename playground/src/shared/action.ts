/** A button that asks the server for something, and says why if the server does not do it. */
import { announce, button, setNotice } from './dom.ts';
import { messageOf } from './text.ts';

export interface Action {
  label: string;
  /** What it acts on, for a screen reader. */
  subject: string;
  /** Where a failure is shown. */
  notice: HTMLElement;
  perform(): Promise<unknown>;
}

/** It sends the page a `stale` event when it is done, since the lists may have changed. */
export function actionButton({ label, subject, notice, perform }: Action): HTMLButtonElement {
  const made = button(label, async () => {
    // Unlike `disabled`, this keeps the focus.
    if (made.ariaDisabled) return;
    made.ariaDisabled = 'true';
    setNotice(notice);
    try {
      await perform();
      announce(`${label}: done`);
    } catch (thrown) {
      setNotice(notice, messageOf(thrown));
    }
    made.ariaDisabled = null;
    dispatchEvent(new Event('stale'));
  });
  made.ariaLabel = `${label} ${subject}`;
  return made;
}
