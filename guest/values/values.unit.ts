// What only values beyond plain JSON need.
export { fromTagged, toTagged } from './clone.ts';
export { toPlain } from './plain.ts';
