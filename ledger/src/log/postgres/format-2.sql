-- What format 2 adds to `tables.sql`, in a new database or in one of format 1.
--
-- A database of format 1 also has the tables `checkpoints`, `finished` and `fingerprints`. This script leaves them,
-- and leaves `layout` at 1, since the release of format 1 may go on using the ledgers that are not upgraded.

-- A copy locks the tables in this order too, so the two cannot deadlock.
LOCK batonlog.ledgers, batonlog.commits IN SHARE ROW EXCLUSIVE MODE;

-- A ledger's checkpoints, each a file in parts.
CREATE TABLE batonlog.checkpoint_files (
    ledger integer NOT NULL,
    name text NOT NULL,
    part integer NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (ledger, name, part)
);

-- Uncompressed, so that a slice is read without the rest.
ALTER TABLE batonlog.checkpoint_files ALTER bytes SET STORAGE EXTERNAL;

CREATE FUNCTION batonlog.forget_files() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM batonlog.checkpoint_files WHERE ledger = OLD.id;
    RETURN NULL;
END $$;

CREATE TRIGGER forget_files AFTER DELETE ON batonlog.ledgers FOR EACH ROW EXECUTE FUNCTION batonlog.forget_files();

-- The release of format 1 looks at a ledger's format only on opening it, so the server looks at each of its commits.
CREATE FUNCTION batonlog.check_format() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    writer integer := coalesce(nullif(current_setting('batonlog.format', true), ''), '1');
    needed integer;
BEGIN
    -- An upgrade takes this lock. So it either sees this commit, or is seen by the next statement.
    PERFORM pg_advisory_xact_lock_shared(1650553968, NEW.ledger);
    SELECT format INTO needed FROM batonlog.ledgers WHERE id = NEW.ledger;
    IF needed > writer THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format(
            'this ledger now has format %s, and this batonlog writes format %s: use a newer one', needed, writer);
    END IF;
    RETURN NEW;
END $$;

-- Later releases name their format in their session, and skip the function.
CREATE TRIGGER check_format BEFORE INSERT ON batonlog.commits FOR EACH ROW
WHEN (current_setting('batonlog.format', true) IS DISTINCT FROM '2') EXECUTE FUNCTION batonlog.check_format();

-- In an upgrade, whichever role runs it, the new objects get the owner and the grants of format 1's `checkpoints`.
DO $$
DECLARE
    old pg_class := (SELECT pg_class FROM pg_class WHERE oid = to_regclass('batonlog.checkpoints'));
    given record;
BEGIN
    IF old.oid IS NULL THEN
        RETURN;
    END IF;
    EXECUTE format('ALTER TABLE batonlog.checkpoint_files OWNER TO %s', old.relowner::regrole);
    EXECUTE format('ALTER FUNCTION batonlog.forget_files OWNER TO %s', old.relowner::regrole);
    EXECUTE format('ALTER FUNCTION batonlog.check_format OWNER TO %s', old.relowner::regrole);
    FOR given IN SELECT * FROM aclexplode(old.relacl) LOOP
        EXECUTE format('GRANT %s ON batonlog.checkpoint_files TO %s %s', given.privilege_type,
            CASE WHEN given.grantee = 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END,
            CASE WHEN given.is_grantable THEN 'WITH GRANT OPTION' END);
    END LOOP;
END $$;
