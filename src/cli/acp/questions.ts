/** A question from `ask_owner`, as a form or as text. */
import type { CreateElicitationResponse, ElicitationSchema } from "@agentclientprotocol/sdk";
import { questionIn } from "../../core/questions.ts";
import type { Approval } from "../approval.ts";
import type { Editor } from "./editor.ts";
import type { Pane } from "./pane.ts";

function questionOf(pane: Pane, approval: Approval): { question: string; options: string[] } {
  const { question = "", options = [] } = questionIn(approval) ?? {};
  return {
    question: pane.parent ? `${pane.agent} asks: ${question}` : question,
    options,
  };
}

export function questionText(pane: Pane, approval: Approval): string {
  const { question, options } = questionOf(pane, approval);
  const choices = options.map((option, index) => `${index + 1}. ${option}`).join("\n");
  return [question, choices, "Your next message is the answer."].filter(Boolean).join("\n\n");
}

/** Gives the user's answer, which is empty if they would not give one. */
export async function askByForm(editor: Editor, pane: Pane, approval: Approval, signal: AbortSignal): Promise<string> {
  const { question, options } = questionOf(pane, approval);
  const requestedSchema: ElicitationSchema = options.length
    ? {
        type: "object",
        properties: {
          choice: { type: "string", title: "Answer", enum: options },
          answer: { type: "string", title: "Or in your own words" },
        },
      }
    : { type: "object", properties: { answer: { type: "string", title: "Answer" } }, required: ["answer"] };
  const form = { mode: "form", sessionId: pane.sessionId, message: question, requestedSchema } as const;
  const response: CreateElicitationResponse = await editor.request("elicitation/create", form, {
    cancellationSignal: signal,
  });
  const { choice, answer } = Object(response.action === "accept" && response.content);
  return [choice, answer].filter((text) => typeof text === "string" && text.trim()).join("\n");
}
