/** A question for the owner is a request for approval whose answer is a text. */
import type { Approval } from "./records.ts";

export const ASK_OWNER = "ask_owner";
/** Tells a question from a request to use a program's own tool of that name. */
export const HAS_A_QUESTION = "It has a question.";

export interface Question {
  question: string;
  options?: string[] | undefined;
}

/** The question that a request holds, if it is one. */
export function questionIn({ tool, input, why }: Pick<Approval, "tool" | "input" | "why">): Question | undefined {
  return tool === ASK_OWNER && why === HAS_A_QUESTION ? (input as Question) : undefined;
}

/** What a person typed, or the option that it numbers. Where an option is itself that number, it is the one meant. */
export function chosen({ options = [] }: Pick<Question, "options">, typed: string): string {
  const text = typed.trim();
  return (/^\d+$/.test(text) && !options.includes(text) && options[Number(text) - 1]) || text;
}

export function howToAnswer(approval: Pick<Approval, "id" | "tool" | "input" | "why">): string {
  const { id } = approval;
  return `Answer with ${questionIn(approval) ? `\`atn answer ${id} TEXT\`` : `\`atn approve ${id}\` or \`atn deny ${id}\``}`;
}
