// guest/language/errors.unit.ts, for stacks that are in a browser's form.
import { defineHidden, language } from '../../../../guest/core/core.unit.ts';
import * as shared from '../../../../guest/language/errors.unit.ts';

export const errors: typeof shared = {
  ...shared,
  /** A browser's messages are good as they are, but its stack has the runtime's frames. */
  explain(error) {
    const frames = language.framesOf(error);
    if (frames && Object.isExtensible(error))
      defineHidden(error, 'stack', shared.formatStack(error, frames));
  },
  /** A browser's own message already names the function that is missing. */
  readUnknown: () => undefined,
};
