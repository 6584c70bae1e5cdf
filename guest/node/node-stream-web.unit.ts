// stream/web: the classes of the web's streams, without the runtime's own helpers.
import * as compression from '../web/compression.unit.ts';
import * as streams from '../web/streams.unit.ts';

const isClass = ([name]: [string, unknown]): boolean => /^[A-Z]/.test(name);

export default Object.fromEntries(Object.entries({ ...streams, ...compression }).filter(isClass));
