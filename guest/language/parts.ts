// The outline of a program: all that its shape depends on.

/** The numbers of src/worker/outline/outline.h. Those before `Import` are outermost statements. */
export const enum Part {
  Statement,
  Block,
  Expression,
  /** An arrow function, or anything in parentheses. */
  FunctionExpression,
  FunctionDeclaration,
  /** A statement that names another module. */
  Import,
  /** A list of exports, or the keyword before a declaration. */
  Export,
  DefaultExport,
  /** At any depth: from the name in `catch (name) {` to just past the brace. */
  Catch,
  /** The program may have type arguments, or read `RegExp.$1`: only the full reader sees to those. */
  NotPlain,
}

/** Three numbers for each part: its kind, its start and its end. */
export type Outline = number[];
