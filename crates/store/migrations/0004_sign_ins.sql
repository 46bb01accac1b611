-- Browsers that are signed in, and the one-time links that sign one in. Only hashes of their
-- tokens are stored.
CREATE TABLE sign_ins (
    id TEXT PRIMARY KEY,
    is_link BIGINT NOT NULL,
    key_id TEXT NOT NULL,
    tenant TEXT NOT NULL,
    user_id TEXT NOT NULL,
    roles TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sign_ins_by_key ON sign_ins (key_id);
CREATE INDEX sign_ins_by_expiry ON sign_ins (expires_at);
