// Generated from afterword_schemas.methods by schemas/generate.py.

export const VERSION = "0.3.0";

/** Methods that are not sent again when their reply is lost. */
export const UNREPEATABLE = new Set([
  "daemon.backup",
  "daemon.shutdown",
  "session.create",
  "session.append",
  "session.fork",
  "session.delete",
  "command.execute",
  "feedback.record",
  "feedback.undo",
  "feedback.observe",
  "lesson.accept",
  "hook.start",
  "hook.prompt",
  "hook.tool",
  "hook.toolResult",
  "hook.stop"
]);

/** Those of them that are safe to repeat with a `writerId` and a `counter`. */
export const NUMBERED = new Set([
  "session.append",
  "command.execute",
  "feedback.record",
  "feedback.observe"
]);

export const CATEGORY_LABELS = {
  "task-result": {
    "en": "Task result",
    "zh": "任务结果"
  },
  "instruction-following": {
    "en": "Following instructions",
    "zh": "指令理解与遵循"
  },
  "product-interaction": {
    "en": "Features and interaction",
    "zh": "产品功能与交互"
  },
  "service-stability": {
    "en": "Stability and speed",
    "zh": "稳定性和速度"
  },
  "resource-cost": {
    "en": "Resources and cost",
    "zh": "资源使用与费用"
  },
  "security-privacy-permission": {
    "en": "Security, privacy, permissions",
    "zh": "安全隐私与权限"
  },
  "other": {
    "en": "Other",
    "zh": "其他"
  }
};
export const AGENT_NAMES = {
  "afterword": "Afterword",
  "dsh": "DSH",
  "claude-code": "Claude Code",
  "codex": "Codex",
  "gemini": "Gemini CLI",
  "pi": "pi",
  "opencode": "OpenCode"
};
export const AGENT_VARIABLES = [
  "DSH_HOME",
  "CLAUDE_CONFIG_DIR",
  "CODEX_HOME",
  "GEMINI_CLI_HOME",
  "PI_CODING_AGENT_DIR",
  "PI_CODING_AGENT_SESSION_DIR",
  "XDG_DATA_HOME",
  "OPENCODE_DB"
];

/** @typedef {"negative" | "positive"} Rating */

/** @typedef {"instruction-following" | "other" | "product-interaction" | "resource-cost" | "security-privacy-permission" | "service-stability" | "task-result"} Category */

/**
 * No params.
 * @typedef {Record<string, never>} Params
 */

/**
 * @typedef {{
 *   name: string,
 *   version: string,
 *   protocolVersion: number,
 *   pid: number,
 *   home: string,
 *   socket: string,
 *   sharing: "disabled" | "feedback-only" | "full" | "not-configured",
 *   attached: string[],
 *   limits: Limits,
 *   load: Load,
 * }} DaemonInfo
 */

/**
 * @typedef {{
 *   maxMessageBytes: number,
 *   maxNesting: number,
 *   maxBatchRequests: number,
 *   maxNoteBytes: number,
 *   maxRemarkBytes: number,
 *   maxObservationChars: number,
 *   pageBytes: number,
 *   flushIntervalMs: number,
 * }} Limits
 */

/**
 * What the daemon holds right now.
 * @typedef {{
 *   connections: number,
 *   workers: number,
 * }} Load
 */

/**
 * The caller's variables and home folder, which may not be the daemon's.
 * @typedef {{
 *   environ?: Record<string, any> | null,
 *   userHome?: string | null,
 * }} AgentsParams
 */

/**
 * @typedef {{
 *   agents: AgentFolder[],
 * }} Agents
 */

/**
 * @typedef {{
 *   agent: string,
 *   path: string,
 *   attached: boolean,
 * }} AgentFolder
 */

/**
 * `path` is an agent's folder, the sessions folder inside it, or one transcript.  With `agent`, a
 * folder that holds no conversation yet is attached as that agent's.
 * @typedef {{
 *   path: string,
 *   progressToken?: string | null,
 *   agent?: string | null,
 * }} AttachParams
 */

/**
 * `path` is the folder or file that was attached, which may be a parent of the one given.
 * @typedef {{
 *   sessions: number,
 *   ratings: number,
 *   problems: Problem[],
 *   agent?: string,
 *   path?: string,
 * }} Attached
 */

/**
 * A file, or a part of a file, that could not be read.
 * @typedef {{
 *   path: string,
 *   code: string,
 *   message: string,
 * }} Problem
 */

/**
 * @typedef {{
 *   path: string,
 * }} PathParams
 */

/**
 * An empty result.
 * @typedef {Record<string, never>} Result
 */

/**
 * An absolute `path`. With `progressToken`, `daemon.progress` notifications carry it back.
 * @typedef {{
 *   path: string,
 *   progressToken?: string | null,
 * }} LongJobParams
 */

/**
 * @typedef {{
 *   sessions: number,
 *   ratings: number,
 *   bytes: number,
 * }} BackedUp
 */

/**
 * `path` is a home or a backup. Without it, `moves` apply to what this home already knows.
 * @typedef {{
 *   path?: string | null,
 *   moves?: Move[] | null,
 *   progressToken?: string | null,
 * }} MergeParams
 */

/**
 * The project that was at `old`, with all below it, is now at `new`.
 * @typedef {{
 *   old: string,
 *   new: string,
 * }} Move
 */

/**
 * Each number counts what was new or changed here. `disagreements` lists the first 1,000.
 * `waiting` ratings are on conversations that neither home holds. Attaching those shows them.
 * @typedef {{
 *   sessions?: number,
 *   ratings?: number,
 *   remarks?: number,
 *   observations?: number,
 *   lessons?: number,
 *   waiting?: number,
 *   disagreements?: Disagreement[],
 *   setApart?: SetApart[],
 *   problems?: Problem[],
 * }} Merged
 */

/**
 * Both homes had rated an answer, and the later change won. No `rating` means withdrawn.
 * @typedef {{
 *   sessionId: string,
 *   messageId: string,
 *   theirsWon: boolean,
 *   rating?: Rating,
 *   note?: string,
 * }} Disagreement
 */

/**
 * Their session differs from ours with the same id, so it is stored under `newSessionId`.
 * @typedef {{
 *   sessionId: string,
 *   newSessionId: string,
 * }} SetApart
 */

/**
 * The home's sessions and kept copies with no activity since `until`.  One with any feedback stays
 * unless `includeRated`. `only` narrows them to a list that someone has approved, such as the
 * result of a `dryRun`.
 * @typedef {{
 *   until: number,
 *   includeRated?: boolean | null,
 *   cwd?: string | null,
 *   only?: string[] | null,
 *   dryRun?: boolean | null,
 *   progressToken?: string | null,
 * }} PruneParams
 */

/**
 * `sessions` were erased, or would be. `spared` counts those kept for their feedback.
 * @typedef {{
 *   sessions: Prunable[],
 *   spared: number,
 *   problems: Problem[],
 * }} Pruned
 */

/**
 * `feedback` counts its ratings, remarks and observations.
 * @typedef {{
 *   sessionId: string,
 *   updatedAt: number,
 *   bytes: number,
 *   feedback: number,
 *   title?: string,
 * }} Prunable
 */

/**
 * @typedef {{
 *   sessionId?: string | null,
 *   cwd?: string | null,
 *   createdAt?: number | null,
 *   parentSession?: string | null,
 *   seedLength?: number | null,
 *   origin?: "subagent" | null,
 *   delegationDepth?: number | null,
 *   agentPreset?: string | null,
 * }} CreateParams
 */

/**
 * @typedef {{
 *   header: Header,
 * }} Created
 */

/**
 * DSH's session header without its `type` key. Formats after v0 may add keys.
 * @typedef {{
 *   version: number,
 *   id: string,
 *   createdAt: number,
 *   cwd?: string,
 *   parentSession?: string,
 *   seedLength?: number,
 *   isSeeded?: boolean,
 *   origin?: string,
 *   delegationDepth?: number,
 *   agentPreset?: string,
 * }} Header
 */

/**
 * With `createdAt`, a session that has the id but not that time counts as not found.
 * @typedef {{
 *   sessionId: string,
 *   events: NewEvent[],
 *   flush?: boolean | null,
 *   createdAt?: number | null,
 *   writerId?: string | null,
 *   counter?: number | null,
 * }} AppendParams
 */

/**
 * An event to append. The daemon fills in `seq` and `time`.
 * @typedef {{
 *   type: string,
 *   data: any,
 *   seq?: number | null,
 *   time?: number | null,
 *   surfaceOp?: "append" | Record<string, any> | null,
 *   sourceEventSeqs?: number[] | null,
 *   ignorable?: boolean | null,
 * }} NewEvent
 */

/**
 * `createdAt` is the header's. It tells this session from a later one with the same id.
 * @typedef {{
 *   firstSeq: number,
 *   nextSeq: number,
 *   durableSeq: number,
 *   createdAt: number,
 * }} Appended
 */

/**
 * `messages` is the whole list that the app holds. `format` defaults to `openai`.  `model`, `tools`
 * and `system` hold until others are given. `cwd` counts only for a new session.
 * @typedef {{
 *   sessionId: string,
 *   messages: Record<string, any>[],
 *   format?: "anthropic" | "openai" | "openai-responses" | null,
 *   model?: string | null,
 *   tools?: Record<string, any>[] | null,
 *   system?: string | Record<string, any>[] | null,
 *   cwd?: string | null,
 * }} ChatParams
 */

/**
 * `messageIds` has one id for each message given. `sessionId` is another one after a fork.
 * @typedef {{
 *   sessionId: string,
 *   messageIds: string[],
 * }} RecordedChat
 */

/**
 * @typedef {{
 *   sessionId: string,
 * }} SessionParams
 */

/**
 * @typedef {{
 *   nextSeq: number,
 * }} Flushed
 */

/**
 * With `deltas: false`, `assistant/chunk` events are left out, and the seqs have gaps.
 * @typedef {{
 *   sessionId: string,
 *   fromSeq: number,
 *   limit?: number | null,
 *   deltas?: boolean | null,
 * }} ReadParams
 */

/**
 * @typedef {{
 *   header: Header,
 *   events: Event[],
 *   nextSeq: number,
 *   hasMore: boolean,
 * }} EventPage
 */

/**
 * A stored event.
 * @typedef {{
 *   type: string,
 *   seq: number,
 *   time: number,
 *   data: any,
 *   surfaceOp?: string | Record<string, any>,
 *   sourceEventSeqs?: number[],
 *   ignorable?: boolean,
 * }} Event
 */

/**
 * A session's summary. `nextSeq` is absent only in a list that is still `indexing`.  `model` gave
 * the latest answer. `kept` marks Afterword's copy of a conversation whose agent no longer has it.
 * `repository` is the main checkout of the session's git repository.
 * @typedef {{
 *   header: Header,
 *   updatedAt: number,
 *   readOnly: boolean,
 *   nextSeq?: number,
 *   title?: string,
 *   openTurn?: OpenTurn,
 *   lastTurn?: number,
 *   agent?: string,
 *   model?: string,
 *   kept?: boolean,
 *   repository?: string,
 * }} Summary
 */

/**
 * A turn that has started, at `seq`, and not ended.
 * @typedef {{
 *   turn: number,
 *   seq: number,
 *   step?: number,
 * }} OpenTurn
 */

/**
 * @typedef {{
 *   cwd?: string | null,
 *   parentSession?: string | null,
 *   subagents?: boolean | null,
 *   idPrefix?: string | null,
 *   limit?: number | null,
 *   cursor?: string | null,
 *   agent?: string | null,
 *   since?: number | null,
 *   until?: number | null,
 * }} ListParams
 */

/**
 * @typedef {{
 *   sessions: Summary[],
 *   problems: Problem[],
 *   nextCursor?: string,
 *   indexing?: boolean,
 * }} SessionPage
 */

/**
 * All words must match, in any order, case or width. Quotes ask for a phrase.  `model` chooses its
 * answers and the prompts that it answered. `since` and `until` go by each message's own time, and
 * `until` is exclusive. `sessionIds` keeps only those sessions.
 * @typedef {{
 *   query: string,
 *   agent?: string | null,
 *   cwd?: string | null,
 *   model?: string | null,
 *   since?: number | null,
 *   until?: number | null,
 *   limit?: number | null,
 *   cursor?: string | null,
 *   sessionIds?: string[] | null,
 * }} SessionSearchParams
 */

/**
 * `total` counts the hits of all pages. While `indexing`, more may come.
 * @typedef {{
 *   hits: Hit[],
 *   total: number,
 *   nextCursor?: string,
 *   indexing?: boolean,
 * }} HitPage
 */

/**
 * A prompt or an answer. `highlights` are [start, end) ranges of code points in `snippet`.
 * @typedef {{
 *   sessionId: string,
 *   messageId: string,
 *   seq: number,
 *   time: number,
 *   role: "assistant" | "user",
 *   agent: string,
 *   snippet: string,
 *   highlights: number[][],
 *   title?: string,
 *   cwd?: string,
 * }} Hit
 */

/**
 * `wellFormed` turns lone surrogates into U+FFFD, for JSON parsers that refuse them.  With
 * `format`, the view defaults to `model`, and the messages are ready to send to that API.
 * @typedef {{
 *   sessionId: string,
 *   view?: "model" | "transcript" | null,
 *   order?: "asc" | "desc" | null,
 *   beforeSeq?: number | null,
 *   includeRequest?: boolean | null,
 *   wellFormed?: boolean | null,
 *   limit?: number | null,
 *   cursor?: string | null,
 *   format?: "anthropic" | "openai" | "openai-responses" | null,
 * }} MessagesParams
 */

/**
 * `request` is the last `request/header` in view: system prompt, tools and model config.
 * @typedef {{
 *   messages: Message[],
 *   nextSeq: number,
 *   nextCursor?: string,
 *   request?: Record<string, any>,
 * }} MessagePage
 */

/**
 * A message as it was stored, with its event's `seq` and `time`.
 * @typedef {{
 *   seq: number,
 *   time: number,
 *   message: Record<string, any>,
 * }} Message
 */

/**
 * @typedef {{
 *   sessionId: string,
 *   beforeSeq: number,
 *   newSessionId?: string | null,
 * }} ForkParams
 */

/**
 * @typedef {{
 *   header: Header,
 *   nextSeq: number,
 * }} Forked
 */

/**
 * `added` counts the events that were not there before.
 * @typedef {{
 *   header: Header,
 *   nextSeq: number,
 *   added: number,
 *   problems: Problem[],
 * }} Imported
 */

/**
 * @typedef {{
 *   absent: boolean,
 * }} Absent
 */

/**
 * An agent's latest answer can grow. That ends the subscription, unless `revisions` is set.
 * @typedef {{
 *   sessionId: string,
 *   fromSeq: number,
 *   revisions?: boolean | null,
 * }} SubscribeParams
 */

/**
 * `createdAt` and `version` are the header's. They change if the log is replaced.
 * @typedef {{
 *   subscriptionId: string,
 *   createdAt: number,
 *   version: number,
 * }} SubscribedToSession
 */

/**
 * @typedef {{
 *   cwd?: string | null,
 * }} WatchParams
 */

/**
 * @typedef {{
 *   subscriptionId: string,
 * }} Subscribed
 */

/**
 * @typedef {{
 *   subscriptionId: string,
 * }} CancelParams
 */

/**
 * With neither `limit` nor `cursor`, every rating comes in one reply.
 * @typedef {{
 *   sessionId: string,
 *   limit?: number | null,
 *   cursor?: string | null,
 * }} ListRatingsParams
 */

/**
 * @typedef {{
 *   ok: boolean,
 *   value?: Items,
 *   error?: Refusal,
 * }} ListOutcome
 */

/**
 * @typedef {{
 *   items: Item[],
 *   nextCursor?: string,
 * }} Items
 */

/**
 * The current rating of one message.
 * @typedef {{
 *   messageId: string,
 *   rating: Rating,
 *   note?: string,
 *   category?: Category,
 *   better?: string,
 *   version: string,
 *   createdAt: number,
 *   updatedAt: number,
 * }} Item
 */

/**
 * Why a `messageFeedback` call changed nothing. The other fields depend on `code`.
 * @typedef {{
 *   code: "note-blank" | "note-too-large" | "session-not-found" | "target-not-found" | "version-conflict",
 *   sessionId?: string,
 *   messageId?: string,
 *   current?: Item | null,
 *   maxBytes?: number,
 *   actualBytes?: number,
 * }} Refusal
 */

/**
 * `better` is the answer that was wanted instead. It goes with a thumbs-down only.
 * @typedef {{
 *   sessionId: string,
 *   messageId: string,
 *   rating: Rating,
 *   note?: string | null,
 *   category?: Category | null,
 *   ifVersion?: string | null,
 *   better?: string | null,
 * }} PutParams
 */

/**
 * @typedef {{
 *   ok: boolean,
 *   value?: Item,
 *   error?: Refusal,
 * }} PutOutcome
 */

/**
 * @typedef {{
 *   sessionId: string,
 *   messageId: string,
 *   ifVersion?: string | null,
 * }} DeleteParams
 */

/**
 * @typedef {{
 *   ok: boolean,
 *   value?: Absent,
 *   error?: Refusal,
 * }} DeleteOutcome
 */

/**
 * @typedef {{
 *   commands: Command[],
 * }} Commands
 */

/**
 * @typedef {{
 *   name: string,
 *   description: string,
 *   hint: string,
 * }} Command
 */

/**
 * @typedef {{
 *   sessionId: string,
 *   line: string,
 *   writerId?: string | null,
 *   counter?: number | null,
 *   ifSharing?: "disabled" | "feedback-only" | "full" | "not-configured" | null,
 * }} ExecuteParams
 */

/**
 * @typedef {{
 *   commandId: string,
 *   result: CommandResult,
 * }} Executed
 */

/**
 * @typedef {{
 *   kind: "error" | "success",
 *   text: string,
 * }} CommandResult
 */

/**
 * @typedef {{
 *   sessionId: string,
 *   text: string,
 *   writerId?: string | null,
 *   counter?: number | null,
 *   ifSharing?: "disabled" | "feedback-only" | "full" | "not-configured" | null,
 * }} RecordParams
 */

/**
 * @typedef {{
 *   seq?: number,
 * }} Recorded
 */

/**
 * Without `messageId`, the latest turn is rated.  With the same thumb, a reason that is left out
 * stays, and an empty text removes it. Going back to a thumb restores the reasons that it had. With
 * `ifVersion`, the call fails with `version-conflict` unless that is the rating's version; an empty
 * one stands for no rating.
 * @typedef {{
 *   sessionId: string,
 *   rating: Rating,
 *   messageId?: string | null,
 *   note?: string | null,
 *   category?: Category | "" | null,
 *   better?: string | null,
 *   ifVersion?: string | null,
 * }} RateParams
 */

/**
 * An answer's rating now, and the one that it `replaced`. `answer` is how the answer starts.
 * `warning` says that the rating is saved, but its conversation could not be copied yet.
 * @typedef {{
 *   sessionId: string,
 *   messageId: string,
 *   answer?: string,
 *   item?: Item,
 *   replaced?: Item,
 *   warning?: string,
 * }} RatingChange
 */

/**
 * @typedef {{
 *   answer?: Answer,
 * }} LatestAnswer
 */

/**
 * `text` is how the answer starts. For an answer without text, it names the tool calls.
 * @typedef {{
 *   messageId: string,
 *   time: number,
 *   text: string,
 * }} Answer
 */

/**
 * Without either field, the latest change of any rating is undone.
 * @typedef {{
 *   sessionId?: string | null,
 *   messageId?: string | null,
 * }} UndoParams
 */

/**
 * `group` keeps only the ratings that `feedback.stats` counts in that row.
 * @typedef {{
 *   query?: string | null,
 *   kind?: "observation" | "rating" | "remark" | null,
 *   rating?: Rating | null,
 *   category?: Category | null,
 *   model?: string | null,
 *   cwd?: string | null,
 *   sessionId?: string | null,
 *   since?: number | null,
 *   until?: number | null,
 *   agent?: string | null,
 *   group?: GroupKey | null,
 *   limit?: number | null,
 *   cursor?: string | null,
 * }} SearchParams
 */

/**
 * A row of `feedback.stats`. Without `key`, the row of the ratings that have none.
 * @typedef {{
 *   by: "agent" | "category" | "day" | "model" | "project" | "session",
 *   key?: string | null,
 * }} GroupKey
 */

/**
 * `total` counts the matches on all pages. `indexing` says that some logs are not read yet.
 * @typedef {{
 *   entries: Entry[],
 *   nextCursor?: string,
 *   indexing?: boolean,
 *   total?: number,
 * }} EntryPage
 */

/**
 * One piece of current feedback. `prompt` and `answer` are the first 200 characters.  If the agent
 * has abandoned a rated answer, `branch` is a kept session that has it at `seq`. `shared` is true
 * for a remark that was sent to the collector, or is waiting to be sent.
 * @typedef {{
 *   kind: "observation" | "rating" | "remark",
 *   sessionId: string,
 *   ts: number,
 *   messageId?: string,
 *   seq?: number,
 *   rating?: Rating,
 *   category?: Category,
 *   note?: string,
 *   model?: string,
 *   prompt?: string,
 *   answer?: string,
 *   version?: string,
 *   createdAt?: number,
 *   cwd?: string,
 *   scope?: "global" | "session",
 *   agent?: string,
 *   better?: string,
 *   branch?: string,
 *   shared?: boolean,
 * }} Entry
 */

/**
 * @typedef {{
 *   query?: string | null,
 *   kind?: "observation" | "rating" | "remark" | null,
 *   rating?: Rating | null,
 *   category?: Category | null,
 *   model?: string | null,
 *   cwd?: string | null,
 *   sessionId?: string | null,
 *   since?: number | null,
 *   until?: number | null,
 *   agent?: string | null,
 *   groupBy: "agent" | "category" | "day" | "model" | "project" | "session",
 * }} StatsParams
 */

/**
 * @typedef {{
 *   groups: Group[],
 *   indexing?: boolean,
 * }} Stats
 */

/**
 * `key` is null for the ratings that have no category, project or model.
 * @typedef {{
 *   key: string | null,
 *   positive: number,
 *   negative: number,
 * }} Group
 */

/**
 * @typedef {{
 *   sessionId?: string | null,
 *   afterCursor?: string | null,
 *   limit?: number | null,
 * }} JournalParams
 */

/**
 * @typedef {{
 *   rows: JournalRow[],
 *   cursor: string,
 *   hasMore: boolean,
 * }} JournalPage
 */

/**
 * `kind` is `rating`, `deleted`, `consumed`, `recorded`, `remark` or `session-deleted`.  A row that
 * `feedback.undo` wrote has the cursor of the row that it `undoes`.
 * @typedef {{
 *   kind: string,
 *   ts: number,
 *   sessionId: string,
 *   messageId?: string,
 *   rating?: Rating,
 *   category?: Category,
 *   note?: string,
 *   version?: string,
 *   source?: string,
 *   scope?: string,
 *   createdAt?: number,
 *   updatedAt?: number,
 *   deliveredTo?: string,
 *   seq?: number,
 *   better?: string,
 *   undoes?: string,
 * }} JournalRow
 */

/**
 * @typedef {{
 *   sessionId?: string | null,
 *   afterCursor?: string | null,
 * }} FollowParams
 */

/**
 * @typedef {{
 *   subscriptionId: string,
 *   cursor: string,
 * }} Following
 */

/**
 * `lessons` adds the project's lessons that the conversation lacks, as after a compaction.  `cwd`
 * and `agent` stand in for the session's own, which need not be stored yet. `compacted` is for a
 * host that knows of a compaction before its transcript shows it.
 * @typedef {{
 *   sessionId: string,
 *   scope?: "project" | "session" | "task" | null,
 *   cwd?: string | null,
 *   maxChars?: number | null,
 *   lessons?: boolean | null,
 *   agent?: string | null,
 *   compacted?: boolean | null,
 * }} DigestParams
 */

/**
 * `more` counts what did not fit. `enabled` is given if the request had `lessons` at all.
 * @typedef {{
 *   text: string | null,
 *   items: DigestItem[],
 *   lessons?: DigestLesson[],
 *   more?: number,
 *   enabled?: boolean,
 * }} Digest
 */

/**
 * @typedef {{
 *   sessionId: string,
 *   messageId: string,
 *   version: string,
 * }} DigestItem
 */

/**
 * @typedef {{
 *   id: string,
 *   version: number,
 * }} DigestLesson
 */

/**
 * @typedef {{
 *   sessionId: string,
 *   items: DigestItem[],
 *   lessons?: DigestLesson[] | null,
 * }} ConsumeParams
 */

/**
 * A `global` observation needs no stored session, and then its entry's `sessionId` is empty.
 * @typedef {{
 *   sessionId: string,
 *   note: string,
 *   rating?: Rating | null,
 *   scope?: "global" | "session" | null,
 *   writerId?: string | null,
 *   counter?: number | null,
 * }} ObserveParams
 */

/**
 * @typedef {{
 *   entry: Entry,
 * }} Observed
 */

/**
 * The reply is for a model, so its text is masked. `includeNotes` adds `note` and `better`.  Only
 * the entries of one project have `prompt`, `answer` and `better`: that of `cwd`, or else that of
 * `sessionId`.
 * @typedef {{
 *   sessionId?: string | null,
 *   scope?: "global" | "session" | "task" | null,
 *   limit?: number | null,
 *   rating?: Rating | null,
 *   includeNotes?: boolean | null,
 *   cwd?: string | null,
 * }} RecentParams
 */

/**
 * @typedef {{
 *   entries: Entry[],
 * }} Entries
 */

/**
 * `text` is required: a rating's note is not a rule until a person words it as one.  Without `cwd`,
 * the project of the first of `ratings` is taken.
 * @typedef {{
 *   text?: string | null,
 *   scope?: "global" | "project" | null,
 *   cwd?: string | null,
 *   ratings?: RatingLink[] | null,
 *   command?: string[] | null,
 *   adds?: string[] | null,
 *   removes?: string[] | null,
 *   edits?: boolean | null,
 *   finishWith?: string[] | null,
 *   path?: string[] | null,
 *   mode?: "block" | "remind" | "watch" | null,
 * }} AddLessonParams
 */

/**
 * @typedef {{
 *   sessionId: string,
 *   messageId: string,
 * }} RatingLink
 */

/**
 * `related` are lessons in use that a new or reworded one seems to repeat or contradict.
 * @typedef {{
 *   lesson: Lesson,
 *   related?: RelatedLesson[],
 * }} OneLesson
 */

/**
 * A rule that a person wrote or approved: for the project at `cwd`, or without one for all.
 * `before` and `since` count the thumbs-downs that a person linked to it and that still stand, on
 * each side of `createdAt`. `similar` are others that resemble it. Only a check has `results`.
 * @typedef {{
 *   command?: string[],
 *   adds?: string[],
 *   removes?: string[],
 *   edits?: boolean,
 *   finishWith?: string[],
 *   path?: string[],
 *   mode?: "block" | "remind" | "watch",
 *   id: string,
 *   version: number,
 *   text: string,
 *   scope: "global" | "project",
 *   cwd?: string,
 *   createdAt: number,
 *   updatedAt: number,
 *   retiredAt?: number,
 *   ratings: RatingLink[],
 *   history: Revision[],
 *   before: number,
 *   since: number,
 *   results?: CheckResults,
 *   similar?: Entry[],
 * }} Lesson
 */

/**
 * What a lesson was from `ts` on.
 * @typedef {{
 *   version: number,
 *   ts: number,
 *   action: "added" | "edited" | "restored" | "retired",
 *   text: string,
 *   cwd?: string,
 *   command?: string[],
 *   adds?: string[],
 *   removes?: string[],
 *   edits?: boolean,
 *   finishWith?: string[],
 *   path?: string[],
 *   mode?: "block" | "remind" | "watch",
 * }} Revision
 */

/**
 * What a lesson's check matched, `before` and `since` the lesson was added.  `stopped` calls were
 * not tried again, and `retried` ones were. `days` omits days with no match.
 * @typedef {{
 *   before: Matches,
 *   since: Matches,
 *   stopped: number,
 *   retried: number,
 *   days: Day[],
 * }} CheckResults
 */

/**
 * `calls` matched, in `sessions` of the `ofSessions` that were active in that period.
 * @typedef {{
 *   calls?: number,
 *   sessions?: number,
 *   ofSessions?: number,
 * }} Matches
 */

/**
 * `start` is the time at which the day begins, in the daemon's time zone.
 * @typedef {{
 *   start: number,
 *   matches: number,
 *   stopped: number,
 * }} Day
 */

/**
 * @typedef {{
 *   id: string,
 *   text: string,
 *   relation: "duplicate" | "opposite",
 * }} RelatedLesson
 */

/**
 * With `cwd`, only the lessons that apply there: its project's and the global ones.
 * @typedef {{
 *   cwd?: string | null,
 *   includeRetired?: boolean | null,
 * }} ListLessonsParams
 */

/**
 * @typedef {{
 *   lessons: Lesson[],
 * }} Lessons
 */

/**
 * A field that is left out keeps its value, and an empty list removes that part of the check.
 * `restore` brings a retired lesson back. `ratings` are linked, in addition to earlier ones.
 * @typedef {{
 *   lessonId: string,
 *   text?: string | null,
 *   scope?: "global" | "project" | null,
 *   cwd?: string | null,
 *   restore?: boolean | null,
 *   ifVersion?: number | null,
 *   ratings?: RatingLink[] | null,
 *   command?: string[] | null,
 *   adds?: string[] | null,
 *   removes?: string[] | null,
 *   edits?: boolean | null,
 *   finishWith?: string[] | null,
 *   path?: string[] | null,
 *   mode?: "block" | "remind" | "watch" | null,
 * }} EditLessonParams
 */

/**
 * `lessonId` may be the start of an id. Another version than `ifVersion` is a conflict.
 * @typedef {{
 *   lessonId: string,
 *   ifVersion?: number | null,
 * }} LessonParams
 */

/**
 * `paths` are absolute. A file need not exist. Global lessons need `includeGlobal`.
 * @typedef {{
 *   cwd: string,
 *   paths: string[],
 *   includeGlobal?: boolean | null,
 * }} BlockParams
 */

/**
 * `pending` counts the teammates' changes that are waiting in `lesson.suggest`.
 * @typedef {{
 *   files: MergedBlock[],
 *   pending: number,
 * }} MergedBlocks
 */

/**
 * `block` has its markers, and is "" if there should be none. The lists hold lessons' texts.
 * @typedef {{
 *   path: string,
 *   block: string,
 *   lessons: string[],
 *   added: string[],
 *   changed: string[],
 *   removed: string[],
 * }} MergedBlock
 */

/**
 * A group needs `minCount` members, 2 by default.
 * @typedef {{
 *   cwd?: string | null,
 *   minCount?: number | null,
 *   limit?: number | null,
 * }} SuggestParams
 */

/**
 * `total` counts those beyond the `limit` too.
 * @typedef {{
 *   suggestions: Suggestion[],
 *   indexing?: boolean,
 *   total?: number,
 * }} Suggestions
 */

/**
 * A lesson that a person could accept. `text`, `scope`, `cwd` and `ratings` suit `lesson.add`.
 * `entries` are the newest 20 of `count` complaints, of which `observations` came from a model.
 * With `change`, accepting it edits or retires the lesson `lessonId`. Its check has `matches` in
 * history, and `matchesSince` of them came after the rule was first stated. With `needsWording`,
 * `text` is a raw note, and `lesson.accept` requires a `text` that a person wrote.
 * @typedef {{
 *   command?: string[],
 *   adds?: string[],
 *   removes?: string[],
 *   edits?: boolean,
 *   finishWith?: string[],
 *   path?: string[],
 *   mode?: "block" | "remind" | "watch",
 *   id: string,
 *   source: "learn" | "observations" | "ratings" | "repository",
 *   sessions: number,
 *   quotes: Quote[],
 *   change?: "edit" | "retire",
 *   lessonId?: string,
 *   matches?: number,
 *   matchesSince?: number,
 *   needsWording?: boolean,
 *   text: string,
 *   scope: "global" | "project",
 *   cwd?: string,
 *   count: number,
 *   observations: number,
 *   ratings: RatingLink[],
 *   entries: Entry[],
 * }} Suggestion
 */

/**
 * Words that a person typed in a conversation, or that stand in the instruction file `path`.
 * @typedef {{
 *   text: string,
 *   sessionId?: string,
 *   seq?: number,
 *   time?: number,
 *   path?: string,
 * }} Quote
 */

/**
 * `text`, `scope` and the check's fields replace the suggestion's, as in `lesson.edit`.  `undo`
 * takes back an earlier acceptance, and makes it a suggestion again.
 * @typedef {{
 *   suggestionId: string,
 *   cwd?: string | null,
 *   text?: string | null,
 *   undo?: boolean | null,
 *   scope?: "global" | "project" | null,
 *   command?: string[] | null,
 *   adds?: string[] | null,
 *   removes?: string[] | null,
 *   edits?: boolean | null,
 *   finishWith?: string[] | null,
 *   path?: string[] | null,
 *   mode?: "block" | "remind" | "watch" | null,
 * }} AcceptParams
 */

/**
 * `suggestionId` may be the start of an id. `undo` makes it a suggestion again.
 * @typedef {{
 *   suggestionId: string,
 *   cwd?: string | null,
 *   undo?: boolean | null,
 * }} DismissParams
 */

/**
 * Give a check's fields, or a `lessonId`, or both to try that lesson with changes.  `cwd` names the
 * project. Without it, the lesson's project is searched, or else every project.
 * @typedef {{
 *   command?: string[] | null,
 *   adds?: string[] | null,
 *   removes?: string[] | null,
 *   edits?: boolean | null,
 *   finishWith?: string[] | null,
 *   path?: string[] | null,
 *   mode?: "block" | "remind" | "watch" | null,
 *   lessonId?: string | null,
 *   cwd?: string | null,
 *   since?: number | null,
 *   until?: number | null,
 *   outcome?: "ran" | "retried" | "stopped" | null,
 *   limit?: number | null,
 *   cursor?: string | null,
 * }} TryParams
 */

/**
 * `total` calls match, in `sessions` of the `ofSessions` searched. `hits` are newest first.
 * @typedef {{
 *   total: number,
 *   hits: CheckHit[],
 *   sessions: number,
 *   ofSessions: number,
 *   nextCursor?: string,
 *   indexing?: boolean,
 * }} Replay
 */

/**
 * A call that a check matches. `text` is the command, or the matching line of an edit.  `match` is
 * the program in that command which matched, with its arguments. For a `finish`, `text` is the
 * command that was missing after the edit of `path`.
 * @typedef {{
 *   sessionId: string,
 *   agent: string,
 *   time: number,
 *   kind: "command" | "edit" | "finish",
 *   text: string,
 *   outcome: "ran" | "retried" | "stopped",
 *   path?: string,
 *   title?: string,
 *   seq?: number,
 *   messageId?: string,
 *   callId?: string,
 *   match?: string,
 * }} CheckHit
 */

/**
 * `cwd` names the project. With `again`, what a model has read before is included too.
 * @typedef {{
 *   cwd: string,
 *   since?: number | null,
 *   until?: number | null,
 *   again?: boolean | null,
 *   cursor?: string | null,
 * }} PrepareParams
 */

/**
 * `request` is the text for a model, and absent if nothing is left to read.  `itemIds` name what is
 * in it. The other fields cover this and all later `batches`: `prompts` by agent, thumbs-down
 * `notes`, instruction `files`, and `lessons` that have no check.
 * @typedef {{
 *   request?: string,
 *   itemIds: string[],
 *   batches: number,
 *   prompts: Record<string, any>,
 *   notes: number,
 *   files: string[],
 *   lessons: number,
 *   nextCursor?: string,
 *   indexing?: boolean,
 * }} LearnBatch
 */

/**
 * `reply` is the model's answer to the request that had these `itemIds`.
 * @typedef {{
 *   cwd: string,
 *   reply: string,
 *   itemIds: string[],
 * }} SubmitParams
 */

/**
 * Of the reply's rules, `added` were new, and `merged` had been proposed before.  The items count
 * as read, unless the reply had rules and none of their quotes was found.
 * @typedef {{
 *   added: number,
 *   merged: number,
 *   rejected: Rejection[],
 *   read: boolean,
 * }} Learned
 */

/**
 * A proposed rule, and why it or its check was discarded.
 * @typedef {{
 *   text: string,
 *   reason: string,
 * }} Rejection
 */

/**
 * With `messageId`, only the actions of that answer's turn.
 * @typedef {{
 *   sessionId: string,
 *   messageId?: string | null,
 * }} ActionsParams
 */

/**
 * @typedef {{
 *   actions: SessionAction[],
 * }} SessionActions
 */

/**
 * A command or an edit. `check` would match it, and `lessons` are those whose checks do.
 * @typedef {{
 *   kind: "command" | "edit",
 *   text: string,
 *   seq: number,
 *   callId: string,
 *   check: Check,
 *   lessons: LessonMatch[],
 *   path?: string,
 * }} SessionAction
 */

/**
 * What a lesson forbids, and the files that it is about. Any one value of a field matches.
 * `command` and `finishWith` hold command patterns, `adds` and `removes` regular expressions, and
 * `path` lines of `.gitignore` syntax. `mode` is `remind` by default.
 * @typedef {{
 *   command?: string[] | null,
 *   adds?: string[] | null,
 *   removes?: string[] | null,
 *   edits?: boolean | null,
 *   finishWith?: string[] | null,
 *   path?: string[] | null,
 *   mode?: "block" | "remind" | "watch" | null,
 * }} Check
 */

/**
 * @typedef {{
 *   lessonId: string,
 *   text: string,
 *   outcome: "ran" | "retried" | "stopped",
 * }} LessonMatch
 */

/**
 * The model's context is new, or may have lost what was delivered.
 * @typedef {{
 *   sessionId: string,
 *   cwd: string,
 *   agent?: string | null,
 *   subagentId?: string | null,
 *   transcriptPath?: string | null,
 *   scope?: "project" | "session" | "task" | null,
 *   maxChars?: number | null,
 *   deadline?: number | null,
 *   reason?: "clear" | "compact" | "resume" | "rewind" | "startup" | "subagent" | null,
 * }} StartParams
 */

/**
 * What the host should do. An empty reply means "carry on", and never approves a call.  `context`
 * is for the model, and `message` for the user. With `block`, keep the prompt from the model and
 * show the user that text; or refuse the call or the stop, and give the model that text.
 * @typedef {{
 *   context?: string,
 *   message?: string,
 *   block?: string,
 *   lessonIds?: string[],
 * }} HookReply
 */

/**
 * `prompt` is what a person typed; leave it out if a program wrote the prompt.  With `rate`, a
 * prompt that starts with `-1:` or `+1:` is a rating. `midTurn` says that the agent is still
 * working, so the reply's `context` also delivers that rating at once. A prompt that starts with
 * `lesson:` saves its first paragraph as a lesson for the project, and goes on.
 * @typedef {{
 *   sessionId: string,
 *   cwd: string,
 *   agent?: string | null,
 *   subagentId?: string | null,
 *   transcriptPath?: string | null,
 *   scope?: "project" | "session" | "task" | null,
 *   maxChars?: number | null,
 *   deadline?: number | null,
 *   prompt?: string | null,
 *   rate?: boolean | null,
 *   midTurn?: boolean | null,
 * }} PromptParams
 */

/**
 * `tool` and `input` are the agent's own name for the tool, and the call's arguments.
 * @typedef {{
 *   sessionId: string,
 *   cwd: string,
 *   agent?: string | null,
 *   subagentId?: string | null,
 *   transcriptPath?: string | null,
 *   scope?: "project" | "session" | "task" | null,
 *   maxChars?: number | null,
 *   deadline?: number | null,
 *   tool: string,
 *   input: any,
 *   callId?: string | null,
 * }} ToolParams
 */

/**
 * @typedef {{
 *   sessionId: string,
 *   cwd: string,
 *   agent?: string | null,
 *   subagentId?: string | null,
 *   transcriptPath?: string | null,
 *   scope?: "project" | "session" | "task" | null,
 *   maxChars?: number | null,
 *   deadline?: number | null,
 *   tool: string,
 *   input: any,
 *   callId?: string | null,
 *   failed?: boolean | null,
 * }} ToolResultParams
 */

/**
 * `again` says that a hook has already sent the agent back in this turn.
 * @typedef {{
 *   sessionId: string,
 *   cwd: string,
 *   agent?: string | null,
 *   subagentId?: string | null,
 *   transcriptPath?: string | null,
 *   scope?: "project" | "session" | "task" | null,
 *   maxChars?: number | null,
 *   deadline?: number | null,
 *   again?: boolean | null,
 * }} StopParams
 */

/**
 * `scope` defaults to the one that this conversation's hook used last.
 * @typedef {{
 *   sessionId: string,
 *   scope?: "project" | "session" | "task" | null,
 * }} PreviewHookParams
 */

/**
 * `skippedRecords` counts what the collector permanently refused, since the home was made.
 * `redact` holds the configured patterns, so that a client can mask as sharing does.
 * @typedef {{
 *   mode: "disabled" | "feedback-only" | "full" | "not-configured",
 *   disclosure: string,
 *   backlogSessions: number,
 *   backlogEvents: number,
 *   skippedRecords: number,
 *   endpoint?: string,
 *   lastError?: string,
 *   lastErrorAt?: number,
 *   redact?: string[],
 * }} SharingStatus
 */

/**
 * @typedef {{
 *   sessionId: string,
 *   cursor?: string | null,
 * }} PreviewParams
 */

/**
 * `sends` is false if a remark on this session would stay on the machine.
 * @typedef {{
 *   sends: boolean,
 *   resource: Record<string, any>,
 *   records: LogRecord[],
 *   nextCursor?: string,
 * }} Preview
 */

/**
 * An event as it leaves the machine, after masking.
 * @typedef {{
 *   time: number,
 *   attributes: Record<string, any>,
 *   body: any,
 * }} LogRecord
 */

/**
 * `system` is the system prompt, where the format keeps it outside the list.
 * @typedef {{
 *   messages: Record<string, any>[],
 *   nextSeq: number,
 *   system?: string,
 *   nextCursor?: string,
 *   request?: Record<string, any>,
 * }} History
 */

/**
 * With `revisions`, `revised` is an earlier answer as it is now. Apply it before `events`.
 * @typedef {{
 *   subscriptionId: string,
 *   sessionId: string,
 *   events: Event[],
 *   nextSeq: number,
 *   revised?: Event,
 * }} SessionEvents
 */

/**
 * @typedef {{
 *   subscriptionId: string,
 *   sessionId: string,
 *   summary: Summary | null,
 * }} SessionChanged
 */

/**
 * @typedef {{
 *   subscriptionId: string,
 *   cursor: string,
 *   row: JournalRow,
 * }} FeedbackChanged
 */

/**
 * `kind` says what to load again. For `stopped`, the other fields name the lesson and call.
 * @typedef {{
 *   subscriptionId: string,
 *   kind: "delivered" | "lessons" | "matched" | "stopped" | "suggestions",
 *   lessonId?: string,
 *   text?: string,
 *   sessionId?: string,
 *   cwd?: string,
 * }} LessonChanged
 */

/**
 * `code` is `session-deleted`, `log-replaced`, or the word of an error.
 * @typedef {{
 *   subscriptionId: string,
 *   code: string,
 * }} SubscriptionEnded
 */

/**
 * @typedef {{
 *   progressToken: string,
 *   done: number,
 *   total: number,
 * }} Progress
 */

/**
 * @typedef {{
 *   "daemon.info": {params: Params, result: DaemonInfo},
 *   "daemon.agents": {params: AgentsParams, result: Agents},
 *   "daemon.attach": {params: AttachParams, result: Attached},
 *   "daemon.detach": {params: PathParams, result: Result},
 *   "daemon.backup": {params: LongJobParams, result: BackedUp},
 *   "daemon.merge": {params: MergeParams, result: Merged},
 *   "daemon.prune": {params: PruneParams, result: Pruned},
 *   "daemon.shutdown": {params: Params, result: Result},
 *   "rpc.discover": {params: Params, result: Record<string, any>},
 *   "session.create": {params: CreateParams, result: Created},
 *   "session.append": {params: AppendParams, result: Appended},
 *   "session.record": {params: ChatParams, result: RecordedChat},
 *   "session.flush": {params: SessionParams, result: Flushed},
 *   "session.readFrom": {params: ReadParams, result: EventPage},
 *   "session.get": {params: SessionParams, result: Summary},
 *   "session.list": {params: ListParams, result: SessionPage},
 *   "session.search": {params: SessionSearchParams, result: HitPage},
 *   "session.messages": {params: MessagesParams, result: MessagePage},
 *   "session.fork": {params: ForkParams, result: Forked},
 *   "session.import": {params: LongJobParams, result: Imported},
 *   "session.delete": {params: SessionParams, result: Absent},
 *   "session.subscribe": {params: SubscribeParams, result: SubscribedToSession},
 *   "session.watch": {params: WatchParams, result: Subscribed},
 *   "subscription.cancel": {params: CancelParams, result: Result},
 *   "messageFeedback.list": {params: ListRatingsParams, result: ListOutcome},
 *   "messageFeedback.put": {params: PutParams, result: PutOutcome},
 *   "messageFeedback.delete": {params: DeleteParams, result: DeleteOutcome},
 *   "command.list": {params: Params, result: Commands},
 *   "command.execute": {params: ExecuteParams, result: Executed},
 *   "feedback.record": {params: RecordParams, result: Recorded},
 *   "feedback.rate": {params: RateParams, result: RatingChange},
 *   "feedback.latestAnswer": {params: SessionParams, result: LatestAnswer},
 *   "feedback.undo": {params: UndoParams, result: RatingChange},
 *   "feedback.search": {params: SearchParams, result: EntryPage},
 *   "feedback.stats": {params: StatsParams, result: Stats},
 *   "feedback.journal": {params: JournalParams, result: JournalPage},
 *   "feedback.subscribe": {params: FollowParams, result: Following},
 *   "feedback.digest": {params: DigestParams, result: Digest},
 *   "feedback.consume": {params: ConsumeParams, result: Result},
 *   "feedback.observe": {params: ObserveParams, result: Observed},
 *   "feedback.recent": {params: RecentParams, result: Entries},
 *   "lesson.add": {params: AddLessonParams, result: OneLesson},
 *   "lesson.list": {params: ListLessonsParams, result: Lessons},
 *   "lesson.edit": {params: EditLessonParams, result: OneLesson},
 *   "lesson.retire": {params: LessonParams, result: OneLesson},
 *   "lesson.block": {params: BlockParams, result: MergedBlocks},
 *   "lesson.suggest": {params: SuggestParams, result: Suggestions},
 *   "lesson.accept": {params: AcceptParams, result: OneLesson},
 *   "lesson.dismiss": {params: DismissParams, result: Result},
 *   "lesson.try": {params: TryParams, result: Replay},
 *   "lesson.subscribe": {params: Params, result: Subscribed},
 *   "learn.prepare": {params: PrepareParams, result: LearnBatch},
 *   "learn.submit": {params: SubmitParams, result: Learned},
 *   "session.actions": {params: ActionsParams, result: SessionActions},
 *   "hook.start": {params: StartParams, result: HookReply},
 *   "hook.prompt": {params: PromptParams, result: HookReply},
 *   "hook.tool": {params: ToolParams, result: HookReply},
 *   "hook.toolResult": {params: ToolResultParams, result: HookReply},
 *   "hook.stop": {params: StopParams, result: HookReply},
 *   "hook.preview": {params: PreviewHookParams, result: HookReply},
 *   "sharing.status": {params: Params, result: SharingStatus},
 *   "sharing.preview": {params: PreviewParams, result: Preview},
 * }} Methods
 */

/**
 * @typedef {{
 *   "session.events": SessionEvents,
 *   "session.changed": SessionChanged,
 *   "feedback.changed": FeedbackChanged,
 *   "lesson.changed": LessonChanged,
 *   "subscription.ended": SubscriptionEnded,
 *   "daemon.progress": Progress,
 * }} Notifications
 */
