// The TypeScript compiler, as `tsc --strict` runs it.
import ts from 'typescript';

/** The errors in `files`, which maps names to texts, each as "name:line: message". */
export function compile(scratch, files) {
  const paths = Object.entries(files).map(([name, text]) => scratch.write(name, text));
  const options = {
    strict: true,
    target: ts.ScriptTarget.ES2022,
    types: [],
    skipDefaultLibCheck: true,
  };
  return ts.getPreEmitDiagnostics(ts.createProgram(paths, options)).map((found) => {
    const line = found.file.getLineAndCharacterOfPosition(found.start).line + 1;
    const name = found.file.fileName.slice(scratch.dir.length + 1);
    return `${name}:${line}: ${ts.flattenDiagnosticMessageText(found.messageText, ' ')}`;
  });
}
