CREATE TABLE analyses (
    id TEXT PRIMARY KEY,
    -- The instance that works on it; null once it has finished.
    instance TEXT,
    tenant TEXT NOT NULL,
    user_id TEXT NOT NULL,
    conversation TEXT NOT NULL,
    status TEXT NOT NULL,
    question TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    record TEXT NOT NULL,
    -- What was sent to the model, and its replies.
    transcript TEXT NOT NULL
);
CREATE INDEX analyses_by_owner ON analyses (tenant, user_id, created_at, id);
CREATE INDEX analyses_by_age ON analyses (created_at);
CREATE INDEX analyses_unfinished ON analyses (instance) WHERE instance IS NOT NULL;
