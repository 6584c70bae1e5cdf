// Tells a model that has sent a shell command what it should have sent.

const COMMAND = new RegExp(
  String.raw`^\s*(?:\$ |sudo |\.?\./|(?:awk|bash|cat|cd|chmod|cp|curl|df|du|echo|find|git|grep|head|jq|ls|mkdir|mv|node|np[mx]|pip3?|ps|pwd|python3?|rg|rm|sed|sh|sort|tail|tar|touch|tree|uname|wc|wget|which|whoami)(?:\s*$|\s+[^\s=(]))`,
);

/** Undefined unless that line of the code reads like one. */
export function adviseOnShell(code: string, line: number): string | undefined {
  return COMMAND.test(code.split('\n', line)[line - 1] ?? '')
    ? 'This looks like a shell command, but a program must be JavaScript or TypeScript'
    : undefined;
}
