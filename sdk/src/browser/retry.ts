/** What a retry knows of the run that failed. The rule is in docs/approvals.md, under "Retrying". */
import type { Call } from './call.ts';
import { isSame } from './json.ts';

const SHOWN_INPUT_CHARS = 200;
const MAX_LISTED_EFFECTS = 50;

const isRead = (call: Call): boolean => call.spec.readOnly === true;

/** Whether a retry has a use for the call's record. If not, it makes that call as a new one. */
function isWorthRecording(call: Call): boolean {
  if (isRead(call)) return call.answer !== undefined;
  return call.decision !== 'replayed' && (call.ok || call.unfinished === true);
}

function describeEffect({ fn, input: { text = '' }, unfinished }: Call): string {
  const shown = text.length > SHOWN_INPUT_CHARS ? `${text.slice(0, SHOWN_INPUT_CHARS)}…` : text;
  return `\n- ${fn}(${shown.toWellFormed()})${unfinished ? ' (perhaps)' : ''}`;
}

export class Retry {
  readonly #records: Call[];
  readonly #reached = new Set<Call>();

  /** `calls` are the failed run's own, and `inherited` is what that run retried in its turn. */
  constructor(calls: Call[], inherited: Retry | undefined) {
    const older = inherited ? inherited.#records : [];
    this.#records = [
      ...older.filter((record) => !isRead(record)),
      ...calls.filter(isWorthRecording),
      // Where the failed run made an inherited read again, its own answer is the one to compare with.
      ...older.filter((record) => isRead(record) && !inherited!.#reached.has(record)),
    ];
  }

  /** Pairs a new call with its record, if it has one. True if that record is to answer it. */
  match(call: Call): boolean {
    // An unknown outcome is never used up, so that no loop of tries can get past it.
    const isAvailable = (record: Call): boolean =>
      !this.#reached.has(record) || record.unfinished === true;
    const record = this.#records.find(
      (each) => each.fn === call.fn && isAvailable(each) && isSame(each.input, call.input),
    );
    if (!record) return false;
    this.#reached.add((call.recorded = record));
    return !isRead(call) && !isRead(record);
  }

  /** A new effect waits until the program has reached the recorded effects of its namespace. */
  mustHold(call: Call): boolean {
    return !isRead(call) && this.#effectsOf(call).some((effect) => !this.#reached.has(effect));
  }

  /** The message of the RetryConflict that a read's answer causes, if it causes one. */
  checkRead(call: Call): string | undefined {
    if (!isRead(call) || call.sentAt === undefined) return undefined;
    const effects = this.#effectsOf(call);
    const reached = effects.filter((effect) => this.#reached.has(effect)).length;
    if (reached === effects.length) return undefined;
    // Until an effect is replayed, a new read tells the program no more than a new run would.
    if (!call.recorded) return reached ? this.describeConflict(call, 'is a new read') : undefined;
    const [now, before] = [call.answer, call.recorded.answer];
    if (now && before && isSame(now, before)) return undefined;
    return this.describeConflict(call, 'now gives another answer');
  }

  describeConflict(call: Call, cause: string): string {
    const effects = this.#records.filter((record) => !isRead(record));
    const unlisted = effects.length - MAX_LISTED_EFFECTS;
    return (
      `${call.fn} ${cause}, while ${call.namespace} already has effects of the failed run that this ` +
      'program has not reached. Write a program for the rest of the work, and run it without ' +
      'retryOf. These calls had taken effect:' +
      effects.slice(0, MAX_LISTED_EFFECTS).map(describeEffect).join('') +
      (unlisted > 0 ? `\n- and ${unlisted} more` : '')
    );
  }

  #effectsOf({ namespace }: Call): Call[] {
    return this.#records.filter((record) => !isRead(record) && record.namespace === namespace);
  }
}
