-- Earlier attempts. They outlive their sessions, so `repair` is no foreign key.
CREATE TABLE memory (
    number      INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    at          INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    standing    TEXT NOT NULL,
    repair      TEXT, -- NULL for an imported entry, like project
    project     TEXT,
    words       TEXT NOT NULL,
    entry       TEXT NOT NULL -- JSON, the writer's own
) STRICT;

CREATE INDEX memory_by_fingerprint ON memory (fingerprint, standing, at);
CREATE INDEX memory_by_time ON memory (at);

CREATE VIRTUAL TABLE memory_words USING fts5 (
    words, content = memory, content_rowid = number, detail = none, columnsize = 0
);

CREATE TRIGGER memory_added AFTER INSERT ON memory BEGIN
    INSERT INTO memory_words (rowid, words) VALUES (new.number, new.words);
END;

CREATE TRIGGER memory_removed AFTER DELETE ON memory BEGIN
    INSERT INTO memory_words (memory_words, rowid, words) VALUES ('delete', old.number, old.words);
END;
