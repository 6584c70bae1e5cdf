// Node's own inspector, for the console and for node:util.
import { restoreDescriptors } from './frozen-methods.ts';

export {
  format,
  formatWithOptions,
  inspect,
  stripVTControlCharacters,
} from 'node-inspect-extracted';

restoreDescriptors();
