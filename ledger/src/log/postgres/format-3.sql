-- What format 3 changes, after `format-2.sql`.

-- Only a session of this format may skip `check_format`, so that the release of format 2 is refused too.
-- Dropping the old trigger would have to wait for every reader, a backup included.
ALTER TABLE batonlog.commits DISABLE TRIGGER check_format;
CREATE TRIGGER check_format_3 BEFORE INSERT ON batonlog.commits FOR EACH ROW
WHEN (current_setting('batonlog.format', true) IS DISTINCT FROM '3') EXECUTE FUNCTION batonlog.check_format();
