/** One CodeMirror editor, which can mark the line of an error. */
import { closeBrackets, closeBracketsKeymap } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { typescriptLanguage } from '@codemirror/lang-javascript';
import {
  HighlightStyle,
  bracketMatching,
  indentOnInput,
  syntaxHighlighting,
} from '@codemirror/language';
import { EditorState, StateEffect, StateField, type Extension } from '@codemirror/state';
import {
  Decoration,
  EditorView,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  type DecorationSet,
} from '@codemirror/view';
import { TOKEN_COLOURS } from '../shared/syntax.ts';
import { INVISIBLE } from '../shared/text.ts';

/** Its value is where the line starts, or null for no line. */
const markError = StateEffect.define<number | null>();

const errorLine = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, transaction) {
    const start = transaction.effects.find((effect) => effect.is(markError))?.value;
    if (start === undefined) return transaction.docChanged ? Decoration.none : marks;
    if (start === null) return Decoration.none;
    return Decoration.set(Decoration.line({ class: 'error-line' }).range(start));
  },
  provide: (field) => EditorView.decorations.from(field),
});

const theme = EditorView.theme({
  '&': { height: '100%', fontSize: 'var(--code-size)' },
  '&.cm-focused': { outline: '2px solid var(--focus)', outlineOffset: '-2px' },
  '.cm-scroller': { fontFamily: 'var(--mono)', lineHeight: '1.7' },
  '.cm-content': { padding: '14px 0', caretColor: 'var(--ink)' },
  // The rest of a wrapped line hangs.
  '.cm-line': { padding: '0 12px 0 calc(8px + 4ch)', textIndent: '-4ch' },
  '.cm-gutters': { background: 'var(--surface)', color: 'var(--muted)', border: 'none' },
  '.cm-lineNumbers .cm-gutterElement': { padding: '0 8px 0 12px', minWidth: '40px' },
  '&.cm-focused .cm-matchingBracket': { background: 'var(--line)' },
  '.cm-specialChar': { color: 'var(--bad)' },
  '.error-line': { background: 'var(--bad-wash)', boxShadow: 'inset 3px 0 var(--bad)' },
});

const COMMON: Extension = [
  theme,
  errorLine,
  lineNumbers(),
  EditorView.lineWrapping,
  highlightSpecialChars({ addSpecialChars: INVISIBLE }),
  typescriptLanguage,
  syntaxHighlighting(HighlightStyle.define(TOKEN_COLOURS)),
];

// Tab is left to move the focus, and Mod-Enter to run.
const EDITING: Extension = [
  history(),
  indentOnInput(),
  bracketMatching(),
  closeBrackets(),
  keymap.of([
    ...closeBracketsKeymap,
    ...defaultKeymap.filter(({ key }) => key !== 'Mod-Enter'),
    ...historyKeymap,
  ]),
];

export class Editor {
  readonly #view: EditorView;
  readonly #extensions: Extension;

  /** Without `onChange` it is read-only. */
  constructor(parent: HTMLElement, label: string, onChange?: (text: string) => void) {
    this.#extensions = [
      COMMON,
      onChange ? EDITING : EditorState.readOnly.of(true),
      EditorView.contentAttributes.of({ 'aria-label': label }),
      EditorView.updateListener.of((update) => update.docChanged && onChange?.(this.text)),
    ];
    // In a shadow root CodeMirror adopts its styles, so the page's policy need not allow <style>.
    const root = parent.attachShadow({ mode: 'open' });
    this.#view = new EditorView({ parent: root, root });
  }

  get text(): string {
    return this.#view.state.doc.toString();
  }

  /** Starts on another document, with a history of its own. */
  open(text: string): void {
    this.#view.setState(EditorState.create({ doc: text, extensions: this.#extensions }));
  }

  /** An edit, which can be undone. */
  replace(text: string): void {
    this.#view.dispatch({ changes: { from: 0, to: this.#view.state.doc.length, insert: text } });
    this.#view.focus();
  }

  markError(line: number | undefined): void {
    const { doc } = this.#view.state;
    const start = line && line <= doc.lines ? doc.line(line).from : null;
    this.#view.dispatch({ effects: markError.of(start) });
    if (start === null) return;
    // Only the editor scrolls: on a phone the page should stay at the error's message.
    const { scrollDOM } = this.#view;
    scrollDOM.scrollTop = this.#view.lineBlockAt(start).top - scrollDOM.clientHeight / 2;
  }
}
