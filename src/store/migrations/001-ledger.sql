-- Ids are microseconds since 1970, so they order and date the requests.
CREATE TABLE requests (
    id BIGINT NOT NULL PRIMARY KEY,
    session_id TEXT,
    -- A keyed hash of the upstream, the credential and the session id.
    session_key TEXT,
    -- JSON, as /proxy/requests serves it.
    record TEXT NOT NULL,
    -- JSON: the hashes that let a successor be diagnosed after a restart.
    memo TEXT
);
CREATE INDEX requests_by_session ON requests (session_id, id);

-- Verdicts summed by the hour, so that a report never has to read every request.
CREATE TABLE findings (
    hour BIGINT NOT NULL,
    model TEXT NOT NULL,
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
    PRIMARY KEY (hour, model, habit)
);

CREATE TABLE spend (
    account TEXT NOT NULL PRIMARY KEY,
    tokens BIGINT NOT NULL,
    cost DOUBLE PRECISION NOT NULL,
    last_request_id BIGINT NOT NULL
);
