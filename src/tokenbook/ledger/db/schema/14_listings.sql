-- Most threads begin with the same lists, so each is stored once. `listings` is a view with the
-- columns of the record, which takes INSERT and DELETE.
CREATE TABLE listing_contents (
    id INTEGER PRIMARY KEY,
    length INTEGER NOT NULL, -- an index on the text would hold all of it again
    listed TEXT NOT NULL
);
CREATE INDEX listing_contents_by_length ON listing_contents (length);

CREATE TABLE listing_places (
    session TEXT NOT NULL,
    agent TEXT NOT NULL,
    line INTEGER NOT NULL,
    root INTEGER NOT NULL,
    content INTEGER NOT NULL,
    PRIMARY KEY (session, agent, line, root)
) WITHOUT ROWID;

CREATE VIEW listings AS
SELECT root, session, agent, line,
    (SELECT listed FROM listing_contents WHERE id = content) AS listed
FROM listing_places;

CREATE TRIGGER add_listing INSTEAD OF INSERT ON listings BEGIN
    INSERT INTO listing_contents (length, listed) SELECT length(NEW.listed), NEW.listed
    WHERE NOT EXISTS (
        SELECT 1 FROM listing_contents WHERE length = length(NEW.listed) AND listed = NEW.listed
    );

    INSERT INTO listing_places VALUES (
        NEW.session, NEW.agent, NEW.line, NEW.root,
        (SELECT id FROM listing_contents WHERE length = length(NEW.listed) AND listed = NEW.listed)
    );
END;

CREATE TRIGGER remove_listing INSTEAD OF DELETE ON listings BEGIN
    DELETE FROM listing_places
    WHERE (session, agent, line, root) = (OLD.session, OLD.agent, OLD.line, OLD.root);
END;

-- The columns are in the key's order. If a table is all key and they are not, `quick_check` in
-- SQLite 3.40 reports a NULL that is not there.
CREATE TABLE uses (
    session TEXT NOT NULL,
    skill TEXT NOT NULL,
    mcp_server TEXT NOT NULL,
    root INTEGER NOT NULL,
    PRIMARY KEY (session, skill, mcp_server, root)
) WITHOUT ROWID;

CREATE TABLE copies (
    root INTEGER NOT NULL,
    session TEXT NOT NULL,
    copied_until INTEGER NOT NULL,
    key TEXT NOT NULL,
    PRIMARY KEY (session, root)
) WITHOUT ROWID;
