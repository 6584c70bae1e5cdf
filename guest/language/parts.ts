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
  /** The program may have type arguments, which only the TypeScript reader can tell. */
  NotPlain,
}

/** Three numbers for each part: its kind, its start and its end. */
export type Outline = number[];
