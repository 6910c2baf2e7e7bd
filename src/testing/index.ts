export type { ScriptedMedia, ScriptedMessage, ScriptedRequest } from "./request.ts";
export { type Script, type ScriptedModel, type ScriptedReply, scriptedModel } from "./scripted-model.ts";
