// Unicode's tables for host names, which only a name beyond ASCII needs.
export { toASCII, toUnicode } from 'tr46';
