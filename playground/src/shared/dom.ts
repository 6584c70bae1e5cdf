/** Making and finding elements. A string only ever becomes a text node: nothing here parses HTML. */
export type Child = Node | string | false | undefined;

/** `element('p.notice.bad', 'text')` is a paragraph with two classes. */
export function element(selector: string, ...children: Child[]): HTMLElement {
  const [tag, ...classes] = selector.split('.');
  const made = document.createElement(tag);
  if (classes.length) made.className = classes.join(' ');
  fill(made, ...children);
  return made;
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
}

export function button(label: string, onClick: () => void, className = ''): HTMLButtonElement {
  const made = document.createElement('button');
  // The second half of a double click may land on a button that the first half put there.
  made.onclick = (event) => void (event.detail <= 1 && onClick());
  return Object.assign(made, { type: 'button', textContent: label, className });
}

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found as T;
}

/** Shows the text, or hides the element if there is none. The same text is not announced again. */
export function setNotice(target: HTMLElement, text = ''): void {
  target.hidden = !text;
  if (target.textContent !== text) target.textContent = text;
}

/** For screen readers. */
export function announce(text: string): void {
  byId('announcer').textContent = text;
}

/** Makes `parent` hold just these, and leaves in place those that it has, with their focus. */
export function arrange(parent: Element, children: Element[]): void {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** A hidden notice, which a screen reader announces once `setNotice` fills it. */
export function alertNotice(): HTMLElement {
  return Object.assign(element('p.notice'), { role: 'alert', hidden: true });
}
