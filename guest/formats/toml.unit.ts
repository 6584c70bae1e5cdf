import { parse as parseToml, TomlError } from 'smol-toml';

export function parse(text: string): unknown {
  try {
    return parseToml(text, { integersAsBigInt: 'asNeeded' });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The lines after the first quote the document.
    const [problem] = error.message.split('\n');
    throw new SyntaxError(`line ${error.line}, column ${error.column}: ${problem}`);
  }
}
