-- Primary tables. The tables of derived.sql can be rebuilt from them.
--
-- A form is the key of a name: a hash of its normalized type and name, and of the text digest if the name is local.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE texts (id INTEGER PRIMARY KEY, digest INTEGER NOT NULL UNIQUE, text TEXT NOT NULL);

CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,       -- the absolute path of a file, or the name of data that was in memory
    name TEXT NOT NULL,         -- the document's id within its source
    numeric INTEGER NOT NULL,   -- whether that id is a number
    text INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,  -- identifies the model and settings, or the imported annotations
    annotations TEXT NOT NULL,
    positional INTEGER,         -- whether the record had no id, so that name is its index in the file. Null if unknown
    meta TEXT NOT NULL DEFAULT '{}',  -- Document.meta, as a JSON object
    UNIQUE (source, name)
);
CREATE INDEX documents_by_text ON documents (text);
-- The expression is the file name of source.
CREATE INDEX documents_by_file_name
    ON documents (substr(source, length(rtrim(source, replace(replace(source, '/', ''), '\', ''))) + 1), source);

-- Decisions hold keys, labels and offsets, so that removing a document leaves none of its text. The exception is the
-- name of a rename, which is deleted with the last text that contains it or mentions its entity.
-- parent is set for the rejection that is part of a relabel decision.
CREATE TABLE decisions (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, made TEXT NOT NULL, parent INTEGER);

-- The new name or type of the entity that form belongs to. quoted is true if a text contained the name.
CREATE TABLE overrides (decision INTEGER PRIMARY KEY, form INTEGER NOT NULL, value TEXT NOT NULL,
    quoted INTEGER NOT NULL);

-- Must-link and cannot-link constraints: the pairs of forms of a merge, retype, rename or separation.
CREATE TABLE pairings (decision INTEGER NOT NULL, first INTEGER NOT NULL, second INTEGER NOT NULL,
    PRIMARY KEY (decision, first, second)) WITHOUT ROWID;

-- The edge of an accept, reject, add or relabel decision. suggested is true if it had no evidence.
CREATE TABLE verdicts (
    decision INTEGER NOT NULL,
    head INTEGER NOT NULL,
    relation TEXT NOT NULL,
    tail INTEGER NOT NULL,
    qualifiers TEXT NOT NULL,
    suggested INTEGER NOT NULL
);

-- A pin is a snapshot of an edge's evidence or an entity's mentions at decision time, as annotations of the text with
-- this digest.
CREATE TABLE pins (digest INTEGER NOT NULL, decision INTEGER NOT NULL, annotations TEXT NOT NULL,
    PRIMARY KEY (digest, decision)) WITHOUT ROWID;
