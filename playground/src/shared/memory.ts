/** What outlasts a reload, in this tab alone. A browser that refuses storage only forgets. */
export function recall(key: string): string | undefined {
  try {
    return sessionStorage.getItem(`hutch.${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(key: string, value: string | undefined): void {
  try {
    if (value === undefined) sessionStorage.removeItem(`hutch.${key}`);
    else sessionStorage.setItem(`hutch.${key}`, value);
  } catch {
    // The page works without it.
  }
}
