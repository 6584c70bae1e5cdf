/** A list that is drawn again at each poll. An item that has not changed keeps its element. */
import { arrange, byId } from '../shared/dom.ts';

export class PolledList<Item> {
  readonly #id: string;
  readonly #draw: (item: Item) => HTMLElement;
  #drawn = new Map<string, HTMLElement>();

  /** The page has the list as `#ID`, and what stands for an empty one as `#no-ID`. */
  constructor(id: string, draw: (item: Item) => HTMLElement) {
    this.#id = id;
    this.#draw = draw;
  }

  show(items: Item[]): void {
    this.#drawn = new Map(
      items.map((item) => {
        const key = JSON.stringify(item);
        return [key, this.#drawn.get(key) ?? this.#draw(item)];
      }),
    );
    arrange(byId(this.#id), [...this.#drawn.values()]);
    byId(`no-${this.#id}`).hidden = items.length > 0;
  }

  clear(): void {
    this.show([]);
    byId(`no-${this.#id}`).hidden = true;
  }
}
