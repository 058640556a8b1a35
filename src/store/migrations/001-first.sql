-- Times are microseconds since 1970. Columns exist to be searched or guarded; the rest is JSON.

CREATE TABLE requests (
    -- The time of arrival, made unique within one gateway.
    id BIGINT NOT NULL,
    gateway BIGINT NOT NULL,
    token TEXT,
    session_id TEXT,
    -- A keyed hash of the upstream, the credential and the session id.
    session_key TEXT,
    -- JSON, as /proxy/requests serves it.
    record TEXT NOT NULL,
    -- JSON: the hashes that let a successor be diagnosed after a restart.
    memo TEXT,
    PRIMARY KEY (id, gateway)
);
CREATE INDEX requests_by_session ON requests (session_id, id);
CREATE INDEX requests_by_token ON requests (token, id) WHERE token IS NOT NULL;

-- Verdicts summed by the hour, so that a report never has to read every request.
CREATE TABLE findings (
    hour BIGINT NOT NULL,
    model TEXT NOT NULL,
    -- Empty for requests without an access token.
    token TEXT NOT NULL,
    habit TEXT NOT NULL,
    cause TEXT NOT NULL,
    location TEXT NOT NULL,
    requests BIGINT NOT NULL,
    avoidable_tokens BIGINT NOT NULL,
    avoidable_cost DOUBLE PRECISION,
    predicted BIGINT NOT NULL,
    repairable BIGINT NOT NULL,
    repaired BIGINT NOT NULL,
    last_request_id BIGINT NOT NULL,
    PRIMARY KEY (hour, model, token, habit)
);

-- Requests summed by the minute and by the hour.
CREATE TABLE totals (
    span BIGINT NOT NULL,
    start BIGINT NOT NULL,
    sums TEXT NOT NULL,
    PRIMARY KEY (span, start)
);

CREATE TABLE spend (
    account TEXT NOT NULL PRIMARY KEY,
    tokens BIGINT NOT NULL,
    cost DOUBLE PRECISION NOT NULL,
    last_request_id BIGINT NOT NULL
);

-- What requests in flight have set aside. A gateway renews its own, so a dead one's run out.
CREATE TABLE reservations (
    gateway BIGINT NOT NULL,
    request_id BIGINT NOT NULL,
    account TEXT NOT NULL,
    need TEXT NOT NULL,
    deadline BIGINT NOT NULL,
    PRIMARY KEY (gateway, request_id, account)
);

CREATE TABLE sessions (
    id TEXT NOT NULL PRIMARY KEY,
    -- The access token that it was first seen with.
    token TEXT,
    parent_id TEXT,
    profession TEXT,
    updated BIGINT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX sessions_by_time ON sessions (updated);
CREATE INDEX sessions_by_parent ON sessions (parent_id) WHERE parent_id IS NOT NULL;

CREATE TABLE turns (
    session_id TEXT NOT NULL,
    ordinal BIGINT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'done', 'failed', 'cancelled', 'abandoned')),
    profession TEXT NOT NULL,
    gateway BIGINT NOT NULL,
    deadline BIGINT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (session_id, ordinal)
);
CREATE UNIQUE INDEX one_open_turn ON turns (session_id) WHERE state = 'open';

CREATE TABLE trace (
    session_id TEXT NOT NULL,
    ordinal BIGINT NOT NULL,
    place BIGINT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (session_id, ordinal, place)
);

CREATE TABLE windows (
    id TEXT NOT NULL PRIMARY KEY,
    session_id TEXT NOT NULL,
    state TEXT NOT NULL,
    gateway BIGINT NOT NULL,
    opened BIGINT NOT NULL,
    deadline BIGINT NOT NULL,
    detail TEXT NOT NULL,
    -- The only content in the store: what is asked, then the answers until they are collected.
    text TEXT
);
CREATE INDEX windows_with_text ON windows (opened) WHERE text IS NOT NULL;

CREATE TABLE events (
    seq BIGINT NOT NULL PRIMARY KEY,
    token TEXT,
    event TEXT NOT NULL
);

CREATE TABLE tokens (
    name TEXT NOT NULL PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    detail TEXT NOT NULL
);

-- With PostgreSQL, what a lone gateway keeps in files: the hashing secret and the live overrides.
CREATE TABLE shared (
    name TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
);
