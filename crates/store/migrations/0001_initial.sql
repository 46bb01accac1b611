-- One dialect for SQLite and PostgreSQL: only TEXT and BIGINT, and no generated ids.
-- Times are microseconds since 1970. An empty user_id means that no user was named.

CREATE TABLE api_keys (
    id TEXT PRIMARY KEY,
    secret_sha256 TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    tenant TEXT NOT NULL,
    roles TEXT NOT NULL,
    profiles TEXT,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE secrets (
    name TEXT PRIMARY KEY,
    secret TEXT NOT NULL
);

-- A row is 'pending' before its blobs exist and 'removed' before they go, so that no crash can
-- leave a blob that no row names. Only 'ready' rows are visible.
CREATE TABLE files (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    instance TEXT NOT NULL,
    tenant TEXT NOT NULL,
    user_id TEXT NOT NULL,
    conversation TEXT,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    size_bytes BIGINT NOT NULL,
    charged_bytes BIGINT NOT NULL,
    sha256 TEXT NOT NULL,
    run_id TEXT,
    path TEXT,
    handling TEXT NOT NULL,
    review_reason TEXT,
    summary TEXT,
    has_thumbnail BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT
);
CREATE INDEX files_by_owner ON files (tenant, user_id, created_at, id);
CREATE INDEX files_by_conversation ON files (tenant, user_id, conversation, created_at, id)
    WHERE conversation IS NOT NULL;
CREATE INDEX files_held ON files (tenant, created_at, id) WHERE handling = 'review';
CREATE INDEX files_by_expiry ON files (expires_at);
CREATE INDEX files_unsettled ON files (instance) WHERE state <> 'ready';

-- The sum of charged_bytes for each user. Here an empty user_id is the whole tenant.
CREATE TABLE storage_usage (
    tenant TEXT NOT NULL,
    user_id TEXT NOT NULL,
    used_bytes BIGINT NOT NULL,
    PRIMARY KEY (tenant, user_id)
);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    -- The instance that executes the run; null once it has finished.
    instance TEXT,
    tenant TEXT NOT NULL,
    user_id TEXT NOT NULL,
    conversation TEXT,
    audit_id TEXT NOT NULL,
    idempotency_key TEXT,
    request_sha256 TEXT,
    status TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    result TEXT NOT NULL
);
CREATE INDEX runs_by_owner ON runs (tenant, user_id, created_at, id);
CREATE INDEX runs_by_age ON runs (created_at);
CREATE INDEX runs_unfinished ON runs (instance) WHERE instance IS NOT NULL;
CREATE UNIQUE INDEX runs_by_idempotency_key ON runs (tenant, user_id, idempotency_key)
    WHERE idempotency_key IS NOT NULL;

CREATE TABLE audit (
    id TEXT PRIMARY KEY,
    created_at BIGINT NOT NULL,
    action TEXT NOT NULL,
    tenant TEXT NOT NULL,
    user_id TEXT NOT NULL,
    key_id TEXT NOT NULL,
    conversation TEXT,
    session_id TEXT,
    run_id TEXT,
    status TEXT,
    profile TEXT,
    details TEXT NOT NULL,
    code TEXT
);
CREATE INDEX audit_by_tenant ON audit (tenant, created_at, id);
CREATE INDEX audit_by_user ON audit (tenant, user_id, created_at, id) WHERE user_id <> '';
CREATE INDEX audit_by_run ON audit (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX audit_by_age ON audit (created_at, id);
CREATE INDEX audit_with_code ON audit (created_at) WHERE code IS NOT NULL;
CREATE INDEX audit_by_session ON audit (session_id) WHERE session_id IS NOT NULL;

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    -- The instance that holds the session; null once it has expired.
    instance TEXT,
    tenant TEXT NOT NULL,
    user_id TEXT NOT NULL,
    conversation TEXT,
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    info TEXT NOT NULL,
    -- Its variables and start-up script, which it needs in order to resume.
    recipe TEXT
);
CREATE INDEX sessions_by_owner ON sessions (tenant, user_id, created_at, id);
CREATE INDEX sessions_held ON sessions (instance) WHERE instance IS NOT NULL;

-- Each label is NAME=VALUE.
CREATE TABLE session_labels (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    label TEXT NOT NULL,
    PRIMARY KEY (session_id, label)
);

CREATE TABLE volumes (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    user_id TEXT NOT NULL,
    name TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (tenant, user_id, name)
);
