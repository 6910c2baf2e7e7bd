import { awaitAgent } from "./await-agent.ts";
import { listChannels, pairChannel, unpairChannel } from "./channels.ts";
import { compactConversation } from "./compact-conversation.ts";
import {
  createConversation,
  forkConversation,
  listConversations,
  removeConversation,
  resetConversation,
} from "./conversations.ts";
import { createAgent } from "./create-agent.ts";
import { getAgent, getOpenWork, getSnapshot, getStatus, listAgents, listPipelines } from "./fleet.ts";
import { getAttachment } from "./get-attachment.ts";
import { getConversation } from "./get-conversation.ts";
import { getDescendants } from "./get-descendants.ts";
import { getExecutionOutput } from "./get-execution-output.ts";
import { getFeed } from "./get-feed.ts";
import { getOutline } from "./get-outline.ts";
import { getResult } from "./get-result.ts";
import { getSpendReport } from "./get-spend-report.ts";
import { getTimeline } from "./get-timeline.ts";
import { getUsage } from "./get-usage.ts";
import { getExecutionTree, getHistory, getOutput, getSetup, getTranscript, listEvents } from "./history.ts";
import * as host from "./host.ts";
import { listHosts, revokeHost } from "./hosts.ts";
import { answerQuestion, approve, clearInbox, deny, getInbox, listApprovals } from "./inbox.ts";
import { listSpend, recordSpend } from "./ledger.ts";
import { forget, importMemories, listMemories, recall, remember } from "./memory/operations.ts";
import type { HostOperation, Operation } from "./operation.ts";
import { postMessage } from "./post-message.ts";
import * as project from "./project.ts";
import { prune } from "./prune.ts";
import { cancelReminder, listReminders } from "./reminders.ts";
import { renameConversation } from "./rename-conversation.ts";
import { runWorkflow } from "./run-workflow.ts";
import { sendMessage } from "./send-message.ts";
import { startRun } from "./start-run.ts";
import { activateAgent, deactivateAgent, interruptAgent, killAgent, removeAgent } from "./supervision.ts";
import { triggerRun } from "./trigger-run.ts";
import { getDiff, listChanges, redoRun, undoRun } from "./undo.ts";
import { updateAgent } from "./update-agent.ts";
import { getWorkflowProgress } from "./workflow-progress.ts";

/** Every operation, by name. `core/toolsets.ts` says which of them agents have as tools. */
export const operations = {
  create_agent: createAgent,
  run_workflow: runWorkflow,
  post_message: postMessage,
  await_agent: awaitAgent,
  get_agent: getAgent,
  get_output: getOutput,
  get_snapshot: getSnapshot,
  kill_agent: killAgent,
  cancel_reminder: cancelReminder,
  update_agent: updateAgent,
  remove_agent: removeAgent,
  activate_agent: activateAgent,
  deactivate_agent: deactivateAgent,
  trigger_run: triggerRun,
  reset_conversation: resetConversation,
  get_history: getHistory,
  get_transcript: getTranscript,
  get_usage: getUsage,
  remember,
  recall,
  forget,
  list_memories: listMemories,
  import_memories: importMemories,
  list_agents: listAgents,
  list_pipelines: listPipelines,
  list_conversations: listConversations,
  get_conversation: getConversation,
  get_attachment: getAttachment,
  compact_conversation: compactConversation,
  create_conversation: createConversation,
  fork_conversation: forkConversation,
  rename_conversation: renameConversation,
  remove_conversation: removeConversation,
  send_message: sendMessage,
  start_run: startRun,
  get_result: getResult,
  get_execution_output: getExecutionOutput,
  get_execution_tree: getExecutionTree,
  get_setup: getSetup,
  get_outline: getOutline,
  get_descendants: getDescendants,
  get_feed: getFeed,
  get_timeline: getTimeline,
  get_spend_report: getSpendReport,
  interrupt_agent: interruptAgent,
  get_status: getStatus,
  get_open_work: getOpenWork,
  get_inbox: getInbox,
  clear_inbox: clearInbox,
  list_approvals: listApprovals,
  approve,
  deny,
  answer_question: answerQuestion,
  list_reminders: listReminders,
  list_hosts: listHosts,
  revoke_host: revokeHost,
  list_channels: listChannels,
  pair_channel: pairChannel,
  unpair_channel: unpairChannel,
  get_workflow_progress: getWorkflowProgress,
  list_events: listEvents,
  list_spend: listSpend,
  record_spend: recordSpend,
  prune,
  list_changes: listChanges,
  get_diff: getDiff,
  undo_run: undoRun,
  redo_run: redoRun,
  list_tools: host.listTools,
  list_models: host.listModels,
  list_commands: project.listCommands,
  expand_command: project.expandCommand,
  get_trust: project.getTrust,
  trust_project: project.trustProject,
  distrust_project: project.distrustProject,
  reload: host.reload,
  list_nodes: host.listNodes,
  forget_folder: host.forgetFolder,
  check_definition: host.checkDefinition,
  check_agent: host.checkAgent,
};

export type OperationName = keyof typeof operations;

/** The table, for views that treat every operation alike. */
export const everyOperation = new Map(Object.entries(operations)) as Map<string, unknown> as ReadonlyMap<
  OperationName,
  Operation | HostOperation
>;
