// stream/consumers: all that a web stream or an async iterable yields, as one value.
import { Blob } from '../web/blob.unit.ts';
import { Buffer } from './buffer-class.unit.ts';

type Source = AsyncIterable<unknown>;

async function blob(source: Source): Promise<Blob> {
  return new Blob(await Array.fromAsync(source));
}

const arrayBuffer = async (source: Source): Promise<ArrayBuffer> =>
  (await blob(source)).arrayBuffer();
const text = async (source: Source): Promise<string> => (await blob(source)).text();

export default {
  arrayBuffer,
  blob,
  buffer: async (source: Source): Promise<Buffer> => Buffer.from(await arrayBuffer(source)),
  json: async (source: Source): Promise<unknown> => JSON.parse(await text(source)),
  text,
};
