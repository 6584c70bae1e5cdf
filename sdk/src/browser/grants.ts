/** The approvals with the scope `always`. A page has no store, so they last as long as the sandbox. */
import { randomHex } from '../core/json.ts';
import type { Grant } from '../core/records.ts';
import type { Call } from './call.ts';

type Tenant = string | undefined;

const subjectOf = (tenant: Tenant, { fn }: Call): string => JSON.stringify([tenant, fn]);

export class GrantTable {
  /** `definition` is the function's as it was approved: a grant lapses when that changes. */
  readonly #rows = new Map<string, { grant: Grant; definition: string }>();

  add(tenant: Tenant, call: Call): void {
    const createdAt = new Date().toISOString();
    const grant = { id: randomHex(6), fn: call.fn, ...(tenant && { tenant }), createdAt };
    this.#rows.set(subjectOf(tenant, call), { grant, definition: JSON.stringify(call.spec) });
  }

  covers(tenant: Tenant, call: Call): boolean {
    const subject = subjectOf(tenant, call);
    if (this.#rows.get(subject)?.definition === JSON.stringify(call.spec)) return true;
    this.#rows.delete(subject);
    return false;
  }

  list(tenant: Tenant): Grant[] {
    const grants = Array.from(this.#rows.values(), ({ grant }) => ({ ...grant }));
    return grants.filter((grant) => grant.tenant === tenant);
  }

  /** `which` is a grant's id, a function's name or `*`. */
  revoke(tenant: Tenant, which: string): Grant[] {
    const revoked: Grant[] = [];
    for (const [subject, { grant }] of this.#rows) {
      if (grant.tenant !== tenant || ![grant.id, grant.fn, '*'].includes(which)) continue;
      this.#rows.delete(subject);
      revoked.push(grant);
    }
    return revoked;
  }
}
