-- The tables and functions that every format has. A new database gets this script and then each `format-N.sql`.
--
-- An advisory lock with two keys has a ledger's id as the second. The first is 1650553966 ("batn" in ASCII) for the
-- turn to write, and the next number for listening. A lock with one key shows that a host is alive.

CREATE VIEW batonlog.layout AS SELECT 1 AS version;

CREATE TABLE batonlog.ledgers (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    format integer NOT NULL
);

-- `record` is the commit, byte for byte as a folder holds it. The other columns follow from it.
CREATE TABLE batonlog.commits (
    ledger integer NOT NULL,
    position bigint NOT NULL,
    time timestamptz NOT NULL,
    host bytea NOT NULL,
    hash bytea NOT NULL,
    record bytea NOT NULL,
    -- JSON in UTF-8. As bytes it costs a commit no parsing, and fits a database of any encoding.
    events bytea NOT NULL,
    PRIMARY KEY (ledger, position)
);

CREATE VIEW batonlog.events AS
SELECT ledgers.name AS ledger, commits.position, listed.n::integer, commits.time, encode(commits.host, 'hex') AS host,
    listed.event ->> 'kind' AS kind, listed.event ->> 'task' AS task, listed.event
FROM batonlog.ledgers
JOIN batonlog.commits ON commits.ledger = ledgers.id,
    jsonb_array_elements(convert_from(commits.events, 'UTF8')::jsonb) WITH ORDINALITY AS listed (event, n);

CREATE FUNCTION batonlog.forget() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM batonlog.commits WHERE ledger = OLD.id;
    RETURN NULL;
END $$;

-- Foreign keys would do the same, and cost each commit a lock on its ledger's row.
CREATE TRIGGER forget AFTER DELETE ON batonlog.ledgers FOR EACH ROW EXECUTE FUNCTION batonlog.forget();

-- The hash at `seen` (null if the log does not reach it), the last position, and the next megabyte or so of commits.
CREATE FUNCTION batonlog.page(log integer, seen bigint, OUT there bytea, OUT last bigint, OUT records bytea[])
LANGUAGE plpgsql STABLE AS $$
DECLARE
    next bytea;
    bytes bigint := 0;
BEGIN
    IF seen = 0 THEN
        there := (SELECT decode(repeat('00', 32), 'hex') FROM batonlog.ledgers WHERE id = log);
    ELSE
        there := (SELECT hash FROM batonlog.commits WHERE ledger = log AND position = seen);
    END IF;
    last := coalesce((SELECT position FROM batonlog.commits WHERE ledger = log ORDER BY position DESC LIMIT 1), 0);
    records := '{}';
    IF last > seen THEN
        FOR next IN SELECT record FROM batonlog.commits WHERE ledger = log AND position > seen ORDER BY position LOOP
            records := records || next;
            bytes := bytes + length(next);
            EXIT WHEN bytes >= 1048576;
        END LOOP;
    END IF;
END $$;

-- Queues for the turn to write, until the transaction ends. False if whoever has it keeps it too long.
CREATE FUNCTION batonlog.await_turn(log integer, patience_ms integer) RETURNS boolean
LANGUAGE plpgsql SET lock_timeout = 0 AS $$
BEGIN
    PERFORM set_config('lock_timeout', patience_ms::text, true);
    PERFORM pg_advisory_xact_lock(1650553966, log);
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END $$;

-- A host's one round trip. It appends the commits if the log still ends at `seen` and all of `hosts` are alive.
-- Otherwise it returns the new commits, and a host that queued keeps the turn, so that its next try cannot lose too.
-- The turn is only for fairness: the primary key is what keeps the order.
CREATE FUNCTION batonlog.advance(
    log integer, backend integer, seen bigint, seen_hash bytea, hosts bigint[], patience_ms integer, holding boolean,
    new_times timestamptz[], new_hosts bytea[], new_records bytea[], new_events bytea[],
    OUT there bytea, OUT last bigint, OUT records bytea[],
    OUT appended boolean, OUT dead bigint[], OUT turn boolean, OUT heard boolean
) LANGUAGE plpgsql AS $$
DECLARE
    life bigint;
BEGIN
    IF pg_backend_pid() <> backend THEN
        RAISE connection_does_not_exist USING MESSAGE = 'this is not the session that holds the host''s lock';
    END IF;
    turn := false;
    IF patience_ms > 0 THEN
        turn := pg_try_advisory_xact_lock(1650553966, log);
        IF NOT turn THEN
            turn := batonlog.await_turn(log, patience_ms);
        END IF;
    END IF;
    IF holding THEN
        PERFORM pg_advisory_unlock(1650553966, log);
    END IF;
    dead := '{}';
    FOREACH life IN ARRAY hosts LOOP
        IF pg_try_advisory_xact_lock_shared(life) THEN
            dead := dead || life;
        END IF;
    END LOOP;

    SELECT hash, position INTO there, last FROM batonlog.commits WHERE ledger = log ORDER BY position DESC LIMIT 1;
    records := '{}';
    IF last IS DISTINCT FROM seen THEN
        SELECT * INTO there, last, records FROM batonlog.page(log, seen);
    END IF;
    appended := cardinality(new_records) > 0 AND dead = '{}' AND last = seen AND there IS NOT DISTINCT FROM seen_hash;
    heard := false;
    IF appended THEN
        FOR n IN 1 .. cardinality(new_records) LOOP
            INSERT INTO batonlog.commits VALUES
                (log, seen + n, new_times[n], new_hosts[n], substr(new_records[n], 1, 32), new_records[n], new_events[n]);
        END LOOP;
        heard := NOT pg_try_advisory_xact_lock(1650553967, log);
    ELSIF turn THEN
        PERFORM pg_advisory_lock(1650553966, log);
    END IF;
END $$;
