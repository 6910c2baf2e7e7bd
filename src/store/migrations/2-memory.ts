import { type Migration, runAll } from "./migration.ts";

/** Old conversations are indexed when they are first recalled, so this is quick however large the store is. */
export const makeMemory: Migration = async (sql, serial) => {
  await runAll(sql, tables(serial));
  for (const statement of sql.isPostgres ? POSTGRES_INDEX : SQLITE_INDEX) await sql.run(statement);
};

/** The foreign keys take out of the index whatever is removed, by any path. */
const tables = (serial: string) => `
  create table memories (
    id ${serial}, shelf text not null, hash text not null, scope text not null, workspace text,
    agent_id text references agents (id) on delete cascade,
    conversation text references conversations (id) on delete cascade,
    untrusted integer not null, author text not null, created_at bigint not null, text text not null
  );
  create index memories_by_shelf on memories (shelf, author, id);
  create index memories_newest on memories (shelf, id);
  create index memories_by_hash on memories (hash);
  create index memories_by_agent on memories (agent_id) where agent_id is not null;
  create index memories_by_conversation on memories (conversation) where conversation is not null;

  create table passages (
    id ${serial}, shelf text not null,
    memory_id bigint references memories (id) on delete cascade,
    entry_id bigint references entries (id) on delete cascade,
    conversation text not null, starts bigint not null, ends bigint not null, source text not null,
    created_at bigint not null, terms text not null, text text not null
  );
  create index passages_by_memory on passages (memory_id) where memory_id is not null;
  create index passages_by_entry on passages (entry_id) where entry_id is not null;
  create index passages_by_conversation on passages (conversation, ends);

  create table index_cursors (
    agent_id text primary key references agents (id) on delete cascade, entry_id bigint not null, chars bigint not null
  );
  create index executions_untrusted on executions (conversation) where provenance like '%"untrusted":true%'
`;

const SQLITE_INDEX = [
  `create virtual table passage_index using fts5 (
    terms, content = '', contentless_delete = 1, detail = none, tokenize = ascii)`,
  `create trigger passage_added after insert on passages
    begin insert into passage_index (rowid, terms) values (new.id, new.terms); end`,
  "create trigger passage_deleted after delete on passages begin delete from passage_index where rowid = old.id; end",
];

/** Every search would read through the list of pending rows, so that is kept short. */
const POSTGRES_INDEX = [
  `create index passage_index on passages using gin (string_to_array(terms, ' ') collate "C")
    with (gin_pending_list_limit = 256)`,
];
