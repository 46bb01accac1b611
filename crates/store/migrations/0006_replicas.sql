-- A row is a lease. An instance without one has ended, and can write nothing more.
CREATE TABLE instances (
    id TEXT PRIMARY KEY,
    -- Where other replicas reach it; null for a command that serves nobody.
    address TEXT,
    is_draining BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- The instance that has the working copy, and so every session that uses the volume.
ALTER TABLE volumes ADD COLUMN instance TEXT;

-- Saved folders. A row is 'pending' before its object exists and 'removed' before that goes.
-- The 'latest' pack of a folder lists its files, whose content may lie in 'kept' ones.
CREATE TABLE packs (
    id TEXT PRIMARY KEY,
    -- A session's or a volume's id.
    subject TEXT NOT NULL,
    part TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX packs_by_folder ON packs (subject, part);
