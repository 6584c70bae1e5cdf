/** Text measured in UTF-8, as the hutch program measures it. */

export const byteLength = (text: string): number => new TextEncoder().encode(text).length;

/** As many whole characters as fit in that many bytes. */
export const prefix = (text: string, bytes: number): string =>
  text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);

/** Whether the text takes more than that many bytes. Only a text near the limit is encoded. */
export function isLarger(text: string | undefined, bytes: number): boolean {
  if (text === undefined || text.length * 3 <= bytes) return false;
  return text.length > bytes || byteLength(text) > bytes;
}
