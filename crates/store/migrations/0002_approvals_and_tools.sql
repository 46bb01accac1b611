CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    -- The instance in which something waits for this; null once the outcome has been used.
    instance TEXT,
    -- The request of a run that has not started, from which another instance can go on.
    resume TEXT,
    tenant TEXT NOT NULL,
    user_id TEXT NOT NULL,
    conversation TEXT,
    run_id TEXT,
    session_id TEXT,
    -- Set for a held file, for which nothing waits.
    file_id TEXT,
    status TEXT NOT NULL,
    needs_confirmation BIGINT NOT NULL,
    tool_key TEXT,
    digest TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    decision TEXT,
    reason TEXT,
    decided_by TEXT,
    decided_at BIGINT,
    subject TEXT NOT NULL
);
CREATE INDEX approvals_by_tenant ON approvals (tenant, created_at, id);
CREATE INDEX approvals_pending ON approvals (tenant, user_id, conversation, created_at)
    WHERE status = 'pending';
CREATE INDEX approvals_by_expiry ON approvals (expires_at) WHERE status = 'pending';
CREATE INDEX approvals_awaited ON approvals (instance) WHERE instance IS NOT NULL;
CREATE INDEX approvals_by_file ON approvals (file_id) WHERE file_id IS NOT NULL;
CREATE INDEX approvals_by_age ON approvals (decided_at);

CREATE TABLE remembered_approvals (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    user_id TEXT NOT NULL,
    conversation TEXT NOT NULL,
    tool TEXT NOT NULL,
    tool_key TEXT NOT NULL,
    -- Null when it covers any arguments.
    digest TEXT,
    approval_id TEXT NOT NULL,
    decided_by TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX remembered_by_conversation ON remembered_approvals (tenant, user_id, conversation);
CREATE INDEX remembered_by_age ON remembered_approvals (created_at);

CREATE TABLE host_tools (
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, name)
);
