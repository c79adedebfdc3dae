// Generated from afterword_schemas.methods by schemas/generate.py.

export const VERSION = "0.2.0";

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
  "feedback.observe"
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
 * `path` is the folder or file that was attached, which may lie above the one given.
 * @typedef {{
 *   sessions: number,
 *   ratings: number,
 *   problems: Problem[],
 *   agent?: string,
 *   path?: string,
 * }} Attached
 */

/**
 * A file, or a part of one, that could not be read.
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
 * Their session was another than ours of that id, or went another way, so both are kept.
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
 * `sessions` were erased, or would be. `spared` counts those that their feedback saved.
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
 * @typedef {{
 *   sessionId: string,
 *   fromSeq: number,
 *   limit?: number | null,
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
 * A session at a glance. `nextSeq` is absent only in a list that is still `indexing`.  `model` gave
 * the latest answer. `kept` marks Afterword's copy of a conversation whose agent no longer has it.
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
 * `until` is exclusive.
 * @typedef {{
 *   query: string,
 *   agent?: string | null,
 *   cwd?: string | null,
 *   model?: string | null,
 *   since?: number | null,
 *   until?: number | null,
 *   limit?: number | null,
 *   cursor?: string | null,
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
 * @typedef {{
 *   sessionId: string,
 *   fromSeq: number,
 * }} SubscribeParams
 */

/**
 * `createdAt` and `version` are the header's. They change if the log is another one.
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
 * has abandoned a rated answer, `branch` is a kept session that has it at `seq`.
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
 * `kind` is `rating`, `deleted`, `consumed`, `recorded`, `remark` or `session-deleted`.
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
 * `lessons` adds those of the project that the conversation has not had, or has compacted.  `cwd`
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
 * A `global` one needs no stored session. Without one, its entry's `sessionId` is empty.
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
 * @typedef {{
 *   sessionId?: string | null,
 *   scope?: "global" | "session" | "task" | null,
 *   limit?: number | null,
 *   rating?: Rating | null,
 *   includeNotes?: boolean | null,
 * }} RecentParams
 */

/**
 * @typedef {{
 *   entries: Entry[],
 * }} Entries
 */

/**
 * Without `text` or `cwd`, the note and the project of the first of `ratings` are taken.
 * @typedef {{
 *   text?: string | null,
 *   scope?: "global" | "project" | null,
 *   cwd?: string | null,
 *   ratings?: RatingLink[] | null,
 * }} AddLessonParams
 */

/**
 * @typedef {{
 *   sessionId: string,
 *   messageId: string,
 * }} RatingLink
 */

/**
 * @typedef {{
 *   lesson: Lesson,
 * }} OneLesson
 */

/**
 * A rule that a person wrote or approved: for the project at `cwd`, or without one for all.
 * `before` and `since` count the thumbs-downs with its complaint, on each side of `createdAt`.
 * @typedef {{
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
 * }} Revision
 */

/**
 * With `cwd`, those that hold there: its project's and the global ones.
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
 * What is left out stays. `restore` brings a retired lesson back.
 * @typedef {{
 *   lessonId: string,
 *   text?: string | null,
 *   scope?: "global" | "project" | null,
 *   cwd?: string | null,
 *   restore?: boolean | null,
 * }} EditLessonParams
 */

/**
 * `lessonId` may be the start of an id.
 * @typedef {{
 *   lessonId: string,
 * }} LessonParams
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
 * @typedef {{
 *   suggestions: Suggestion[],
 *   indexing?: boolean,
 * }} Suggestions
 */

/**
 * Complaints that say the same thing. `text`, `scope`, `cwd` and `ratings` suit `lesson.add`.
 * `entries` are the newest 20 of all `count`. `observations` of those came from a model.
 * @typedef {{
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
 * `skippedRecords` counts what the collector refused for good, since the home was made.  `redact`
 * holds the configured patterns, so that a client can mask as sharing does.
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
 * @typedef {{
 *   subscriptionId: string,
 *   sessionId: string,
 *   events: Event[],
 *   nextSeq: number,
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
 *   "lesson.suggest": {params: SuggestParams, result: Suggestions},
 *   "sharing.status": {params: Params, result: SharingStatus},
 *   "sharing.preview": {params: PreviewParams, result: Preview},
 * }} Methods
 */

/**
 * @typedef {{
 *   "session.events": SessionEvents,
 *   "session.changed": SessionChanged,
 *   "feedback.changed": FeedbackChanged,
 *   "subscription.ended": SubscriptionEnded,
 *   "daemon.progress": Progress,
 * }} Notifications
 */
