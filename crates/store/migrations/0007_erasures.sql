-- From this format on, secrets.secret, sessions.recipe, approvals.resume and
-- host_tools.definition are encrypted. Fumehood converts them, since SQL does not have the key.

-- Refuses the writes of requests that began before their user was erased. A subject is a keyed
-- hash of the tenant and the user.
CREATE TABLE erasures (
    subject TEXT PRIMARY KEY,
    erased_at BIGINT NOT NULL
);

-- Runs, analyses, sessions and volumes that were erased, until their instance has ended them.
CREATE TABLE erased_work (
    id TEXT PRIMARY KEY,
    instance TEXT NOT NULL,
    subject TEXT NOT NULL
);
