-- Times are milliseconds since 1970. Columns marked JSON hold the serde form of the type named.
CREATE TABLE sessions (
    number     INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    kind       TEXT NOT NULL,
    name       TEXT,
    parent     TEXT REFERENCES sessions (id) ON DELETE CASCADE,
    project    TEXT NOT NULL,
    cwd        TEXT NOT NULL,
    command    TEXT NOT NULL, -- JSON Command
    tool_env   TEXT NOT NULL, -- JSON object
    timeout_ms INTEGER,
    state      TEXT NOT NULL,
    status     TEXT NOT NULL, -- JSON Status
    created_at INTEGER NOT NULL,
    started_at INTEGER,
    ended_at   INTEGER
) STRICT;

CREATE INDEX sessions_by_project ON sessions (project) WHERE parent IS NULL;
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
CREATE INDEX sessions_by_name ON sessions (name) WHERE name IS NOT NULL;
CREATE INDEX sessions_by_state ON sessions (state);

CREATE TABLE events (
    number  INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    at      INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    data    TEXT NOT NULL -- JSON, by kind
) STRICT;

CREATE INDEX events_by_session ON events (session);
