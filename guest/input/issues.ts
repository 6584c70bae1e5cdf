// What is wrong with a call's input, in the form that Standard Schema uses. The SDK shares this.

export interface Issue {
  readonly message: string;
  readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }> | undefined;
}

export const ISSUES_SHOWN = 5;

export function describeIssues(issues: ReadonlyArray<Issue>): string {
  const lines = issues.slice(0, ISSUES_SHOWN).map(({ message, path = [] }) => {
    const keys = path.map((step) => String(typeof step === 'object' ? step.key : step));
    return keys.length ? `${keys.join('.')}: ${message}` : message;
  });
  if (issues.length > ISSUES_SHOWN) lines.push(`and ${issues.length - ISSUES_SHOWN} more`);
  return lines.join('; ');
}
