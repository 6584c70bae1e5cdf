/**
 * Reads the state of each program from an AI SDK conversation, which is all that outlives a process.
 * After the model's call of the code tool, each wait adds two steps that the model does not write:
 * a call for each gated call, which the AI SDK has a person approve, and then a call of RESUME_TOOL.
 */
import type { CodeToolOutput, WaitingCall } from '../../core/code-tool.ts';
import type { CallAnswer } from '../approvals.ts';

export const RESUME_TOOL = 'sandbox_resume';
const ID_PREFIX = 'hutch-';

/** As much of a message as the AI SDK's own form and a provider's have in common. */
export interface Message {
  role: string;
  content: string | Part[];
}

interface Part {
  type: string;
  toolCallId?: string;
  toolName?: string;
  approvalId?: string;
  approved?: boolean;
  output?: { type: string; value?: unknown; reason?: string };
}

export interface Wait {
  runId: string;
  pending: WaitingCall[];
}

export const approvalIdOf = ({ callId }: WaitingCall): string => ID_PREFIX + callId;
export const resumeIdOf = ({ pending }: Wait): string => `${approvalIdOf(pending[0])}-resume`;

const partsOf = (messages: Message[]): Part[] =>
  messages.flatMap(({ content }) => (typeof content === 'string' ? [] : content));

function waitOf({ output }: Part): Wait | undefined {
  const { runId, pending }: CodeToolOutput = Object(output?.value);
  return runId && pending?.length ? { runId, pending } : undefined;
}

export class Conversation {
  readonly #messages: Message[];
  readonly #codeTool: string;
  readonly #results = new Map<string | undefined, Part>();

  constructor(messages: Message[], codeTool: string) {
    this.#messages = messages;
    this.#codeTool = codeTool;
    for (const part of partsOf(messages)) {
      if (part.type === 'tool-result') this.#results.set(part.toolCallId, part);
    }
  }

  /** The programs that wait. One from before the user's last message has been abandoned. */
  get waits(): Wait[] {
    const since = this.#messages.findLastIndex(({ role }) => role === 'user');
    const results = partsOf(this.#messages.slice(since + 1)).filter((part) =>
      this.#isProgram(part),
    );
    return results.flatMap((result) => waitOf(this.#latest(result)) ?? []);
  }

  /** Undefined for a call that has not been asked about. */
  answerTo(call: WaitingCall): CallAnswer | undefined {
    const output = this.#results.get(approvalIdOf(call))?.output;
    if (!output) return undefined;
    const { type, value, reason } = output;
    const approved = type === 'json' && Object(value).approved === true;
    return {
      callId: call.callId,
      approved,
      reason: type === 'error-text' ? String(value) : reason,
    };
  }

  /** Whether the AI SDK asked about this tool call, and was told yes. */
  isApproved(toolCallId: string): boolean {
    const parts = partsOf(this.#messages);
    const request = parts.find(
      (part) => part.type === 'tool-approval-request' && part.toolCallId === toolCallId,
    );
    return parts.some(
      ({ type, approvalId, approved }) =>
        type === 'tool-approval-response' && approvalId === request?.approvalId && approved,
    );
  }

  /** The messages as the model is to see them: its own calls, each with the program's last result. */
  withoutAddedSteps(): Message[] {
    return this.#messages.flatMap((message) => {
      if (typeof message.content === 'string' || message.content.length === 0) return message;
      const content = message.content
        .filter(({ toolCallId }) => !toolCallId?.startsWith(ID_PREFIX))
        .map((part) =>
          this.#isProgram(part) ? { ...part, output: this.#outputForModel(part) } : part,
        );
      return content.length ? { ...message, content } : [];
    });
  }

  #outputForModel(result: Part): Part['output'] {
    const latest = this.#latest(result);
    if (!waitOf(latest)) return latest.output;
    return { type: 'json', value: { ...Object(latest.output!.value), pending: undefined } };
  }

  #isProgram({ type, toolName }: Part): boolean {
    return type === 'tool-result' && toolName === this.#codeTool;
  }

  /** Follows a program through its resumes. `seen` ends a circle, which a client could forge. */
  #latest(result: Part, seen = new Set<Part>()): Part {
    const wait = waitOf(result);
    const next = wait && this.#results.get(resumeIdOf(wait));
    return next && !seen.has(next) ? this.#latest(next, seen.add(next)) : result;
  }
}
