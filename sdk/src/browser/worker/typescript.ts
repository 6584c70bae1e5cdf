// The script that a Worker is sent once it meets a program that may not be JavaScript.
import { setProgramReader } from '../../../../guest/core/core.unit.ts';
import { readTypeScript } from '../../../../guest/language/reader.ts';

export * as strip from '../../../../guest/language/strip.unit.ts';

setProgramReader(readTypeScript);
