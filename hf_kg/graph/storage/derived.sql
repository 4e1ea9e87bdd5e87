-- Derived tables. A migration drops them, runs this file, and rebuilds them from the tables of schema.sql.

-- Derived from one text at a time.

-- The surface forms of each text. reason is empty for the canonical name of a form.
CREATE TABLE namings (text INTEGER, form INTEGER, reason TEXT, name TEXT, type TEXT, scope TEXT, digest INTEGER,
    PRIMARY KEY (text, form, reason, name, type, scope)) WITHOUT ROWID;
CREATE INDEX namings_by_form ON namings (form, digest);

-- Alias links from a short form to a full form, which also apply to other texts.
CREATE TABLE links (text INTEGER, short INTEGER, full INTEGER, reason TEXT,
    PRIMARY KEY (text, short, full, reason)) WITHOUT ROWID;
CREATE INDEX links_by_short ON links (short, full, reason);
CREATE INDEX links_by_full ON links (full, short);

-- One row for each relation mention. position is its index among the text's sorted relation mentions.
CREATE TABLE evidence (
    text INTEGER,
    position INTEGER,
    digest INTEGER NOT NULL,
    document INTEGER NOT NULL,
    head INTEGER NOT NULL,      -- forms, not entities
    head_start INTEGER NOT NULL,
    head_end INTEGER NOT NULL,
    tail INTEGER NOT NULL,
    tail_start INTEGER NOT NULL,
    tail_end INTEGER NOT NULL,
    relation TEXT NOT NULL,
    qualifiers TEXT NOT NULL,
    quote_start INTEGER NOT NULL,
    quote_end INTEGER NOT NULL,
    score REAL,                 -- null for an annotation
    decision INTEGER,           -- the latest decision that pinned this evidence
    edge INTEGER NOT NULL,
    PRIMARY KEY (text, position)
) WITHOUT ROWID;
CREATE INDEX evidence_by_edge ON evidence (edge, score, digest);
CREATE INDEX decided_evidence ON evidence (edge, decision) WHERE decision IS NOT NULL;

-- Derived from all texts.

-- The distinct rows of namings. folded is the key of the normalized name, and texts is the number of texts.
CREATE TABLE names (form INTEGER, reason TEXT, name TEXT, type TEXT, scope TEXT, folded INTEGER, texts INTEGER,
    PRIMARY KEY (form, reason, name, type, scope)) WITHOUT ROWID;
CREATE INDEX names_by_folded ON names (folded);

-- The forms that are compared across texts. block is the key of a spelling, and role is a fusion.blocking.Role.
-- kind is the index of the form's coarse type.
CREATE TABLE blocks (block INTEGER, role INTEGER, kind INTEGER, form INTEGER,
    PRIMARY KEY (block, role, kind, form)) WITHOUT ROWID;

-- The links that the forms of each block imply.
CREATE TABLE inferred_links (block INTEGER, form INTEGER, target INTEGER, reason TEXT, is_same_name INTEGER,
    PRIMARY KEY (block, form, target, reason, is_same_name)) WITHOUT ROWID;
CREATE INDEX inferred_links_by_form ON inferred_links (form);
CREATE INDEX inferred_links_by_target ON inferred_links (target);

-- The entity of each merged form. Any other form is the key of its own entity.
CREATE TABLE members (form INTEGER PRIMARY KEY, entity INTEGER NOT NULL, reason TEXT NOT NULL);
CREATE INDEX members_by_entity ON members (entity);

CREATE TABLE entities (id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL, scope TEXT NOT NULL,
    degree INTEGER NOT NULL DEFAULT 0);
CREATE INDEX entities_by_degree ON entities (degree) WHERE scope != 'value';

CREATE TABLE edges (id INTEGER PRIMARY KEY, head INTEGER NOT NULL, relation TEXT NOT NULL, tail INTEGER NOT NULL,
    qualifiers TEXT NOT NULL, score REAL NOT NULL, status TEXT NOT NULL);
CREATE INDEX edges_by_head ON edges (head, tail);
CREATE INDEX edges_by_head_relation ON edges (head, relation, score);
CREATE INDEX edges_by_tail ON edges (tail, relation, score);
-- A 'loop' is a predicted edge whose two ends are one entity. It is stored so that undoing a merge restores it.
CREATE INDEX hidden_edges ON edges (id) WHERE status IN ('rejected', 'loop');

-- The latest suggestions, so that they can be accepted or rejected by id.
CREATE TABLE suggestions (position INTEGER PRIMARY KEY, edge INTEGER NOT NULL UNIQUE, head INTEGER NOT NULL,
    relation TEXT NOT NULL, tail INTEGER NOT NULL, details TEXT NOT NULL);
