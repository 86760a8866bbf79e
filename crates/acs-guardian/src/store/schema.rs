//! The tables. A later format adds a migration; it never edits an earlier one.

/// `MIGRATIONS[n]` takes a store from format `n` to `n + 1`. Braces hold the [`Dialect`].
const MIGRATIONS: [&str; 2] = [FIRST_TABLES, FLEET_AND_INDEX];

const FIRST_TABLES: &str = "
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

    CREATE TABLE sessions (
        id {id} PRIMARY KEY, continues {id}, updated_ms BIGINT NOT NULL, state TEXT NOT NULL, seal TEXT NOT NULL
    ) {clustered};
    CREATE INDEX sessions_by_predecessor ON sessions (continues) WHERE continues IS NOT NULL;

    CREATE TABLE marks (
        session_id {id} NOT NULL, name {id} NOT NULL, value TEXT NOT NULL, PRIMARY KEY (session_id, name)
    ) {clustered};

    CREATE TABLE records (
        n {serial} PRIMARY KEY, session_id {id} NOT NULL, seq BIGINT NOT NULL, at_ms BIGINT NOT NULL,
        kind TEXT NOT NULL, method TEXT, decision TEXT, rule TEXT,
        entry TEXT, receipt TEXT NOT NULL, seal TEXT NOT NULL
    );
    CREATE INDEX records_by_session ON records (session_id, seq);
    CREATE INDEX records_by_time ON records (at_ms);
    CREATE INDEX records_by_rule ON records (rule, n) WHERE rule IS NOT NULL;
    CREATE INDEX records_not_allowed ON records (decision, n) WHERE decision <> 'allow';

    CREATE TABLE approvals (
        id TEXT PRIMARY KEY, action_hash TEXT NOT NULL, expires_ms BIGINT NOT NULL, approval TEXT NOT NULL
    );
    CREATE INDEX approvals_by_action ON approvals (action_hash, expires_ms);
    CREATE INDEX approvals_by_expiry ON approvals (expires_ms);

    CREATE TABLE relief (id TEXT PRIMARY KEY, scope TEXT NOT NULL, rule TEXT NOT NULL, until_ms BIGINT NOT NULL);
    CREATE INDEX relief_by_scope ON relief (scope);

    CREATE TABLE effects (key TEXT PRIMARY KEY, state TEXT NOT NULL, effect TEXT NOT NULL);
";

/// It only adds, and reads no record. So it is quick, and a store of format 1 reads as one whose new tables are empty.
const FLEET_AND_INDEX: &str = "
    CREATE TABLE documents (
        kind {id} NOT NULL, id {id} NOT NULL, document TEXT NOT NULL, seal TEXT NOT NULL, PRIMARY KEY (kind, id)
    );
    CREATE INDEX effects_unsettled ON effects (key) WHERE state IN ('executing', 'ambiguous');
    CREATE TABLE index_progress (position BIGINT NOT NULL);
    INSERT INTO index_progress VALUES (0);
    CREATE TABLE index_blocks (
        last_n BIGINT PRIMARY KEY, first_n BIGINT NOT NULL, first_ms BIGINT NOT NULL, last_ms BIGINT NOT NULL,
        terms TEXT NOT NULL
    );
    CREATE TABLE index_runs (
        name {id} NOT NULL, last_n BIGINT NOT NULL, first_n BIGINT NOT NULL, first_ms BIGINT NOT NULL,
        last_ms BIGINT NOT NULL, PRIMARY KEY (name, last_n)
    ) {clustered};
    CREATE TABLE index_tallies (
        quarter_ms BIGINT NOT NULL, name {id} NOT NULL, total BIGINT NOT NULL, PRIMARY KEY (quarter_ms, name)
    ) {clustered};
";

pub(super) const FORMAT: i64 = MIGRATIONS.len() as i64;

/// Checks that a store of format `found` can be read without a migration.
pub(super) fn check_readable(found: i64) -> Result<(), UnknownFormat> {
    if (1..=FORMAT).contains(&found) { Ok(()) } else { Err(UnknownFormat(found)) }
}

/// A format that this release has no migration from.
pub(super) struct UnknownFormat(pub(super) i64);

/// The three things that the databases spell differently.
pub(super) struct Dialect {
    /// The type of a key that counts up.
    pub(super) serial: &'static str,
    /// The type of text that sorts byte by byte, so that a range finds a prefix.
    pub(super) id: &'static str,
    /// What stores a table inside its primary key.
    pub(super) clustered: &'static str,
}

/// The statements that bring a store of format `found` up to date; empty if it is.
pub(super) fn migration(found: i64, dialect: &Dialect) -> Result<String, UnknownFormat> {
    let pending = usize::try_from(found).ok().and_then(|found| MIGRATIONS.get(found..));
    let script = pending.ok_or(UnknownFormat(found))?.concat();
    Ok(script.replace("{serial}", dialect.serial).replace("{id}", dialect.id).replace("{clustered}", dialect.clustered))
}
