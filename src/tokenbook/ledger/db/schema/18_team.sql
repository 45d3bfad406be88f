-- Whose machine a dump said that it was, and whether that dump had stand-ins in place of names.
ALTER TABLE roots ADD COLUMN person TEXT NOT NULL DEFAULT '';
ALTER TABLE roots ADD COLUMN is_team INTEGER NOT NULL DEFAULT 0;

-- The files that `merge FOLDER` has read. It only saves work: see shared_folder.py.
CREATE TABLE merged_files (
    path BLOB PRIMARY KEY,
    stamp TEXT NOT NULL,
    size INTEGER NOT NULL,
    sha256 BLOB NOT NULL,
    kind TEXT NOT NULL,
    roots TEXT NOT NULL -- that it has added to, each with a space on both sides
) WITHOUT ROWID;

CREATE TRIGGER merged_files_of_root AFTER DELETE ON roots BEGIN
    DELETE FROM merged_files WHERE instr(roots, ' ' || OLD.id || ' ');
END;
