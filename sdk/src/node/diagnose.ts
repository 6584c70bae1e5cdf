/** What to do about a program that did not start. */
import { programPackage } from './locate.ts';
import type { Launch } from './options.ts';

const ELSEWHERE =
  '. hutch runs only on Linux. Set the `program` option to a whole command that runs it there, such as ' +
  "['docker', 'run', '-i', '--rm', IMAGE] or ['wsl.exe', '-e', '/path/to/hutch']: " +
  'it needs nothing but stdin and stdout';

/** A sentence to add to `failure`, or nothing. */
export function adviceOn({ program, isWrapped }: Launch, failure: string): string {
  if (isWrapped)
    return `. The command must run hutch with its arguments, and pass stdin and stdout on`;
  if (process.platform !== 'linux') return ELSEWHERE;
  if (!failure.includes('ENOENT')) return '';
  const cause =
    program === 'hutch'
      ? `. It is in the package ${programPackage()}, which a bundler leaves behind, as does an install ` +
        'without optional dependencies'
      : '';
  return `${cause}. Set HUTCH_BIN, or the \`program\` option, to the path of the hutch program`;
}
