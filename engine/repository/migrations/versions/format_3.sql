-- Grants say who may add to which table. These triggers say what may be added, whichever program does it.
-- Each function fixes its search path, or a temporary table could stand in for one of ours.

CREATE FUNCTION rule_time(moment timestamptz) RETURNS text LANGUAGE sql
AS $$ SELECT to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"+00:00"') $$;

CREATE FUNCTION rule_approvals_needed() RETURNS integer LANGUAGE sql
AS $$ SELECT coalesce((SELECT approvals FROM rule_policies ORDER BY id DESC LIMIT 1), 0) $$;

-- A line of history has the name of the user who logged in, the server's time, and the next number.
CREATE FUNCTION rule_sign() RETURNS trigger LANGUAGE plpgsql SET search_path = {schema}, pg_temp AS $$
BEGIN
    NEW.id := nextval(pg_get_serial_sequence(TG_RELID::regclass::text, 'id'));
    NEW.author := session_user;
    NEW.time := rule_time(least(greatest(NEW.time::timestamptz, now()), clock_timestamp()));
    RETURN NEW;
END $$;
CREATE TRIGGER rule_sign BEFORE INSERT ON rule_events FOR EACH ROW EXECUTE FUNCTION rule_sign();
CREATE TRIGGER rule_sign BEFORE INSERT ON rule_policies FOR EACH ROW EXECUTE FUNCTION rule_sign();

CREATE FUNCTION rule_guard_detail() RETURNS trigger LANGUAGE plpgsql SET search_path = {schema}, pg_temp AS $$
DECLARE
    line rule_events := (SELECT e FROM rule_events e WHERE e.id = NEW.event);
BEGIN
    IF line.author IS DISTINCT FROM session_user OR line.time::timestamptz < date_trunc('second', now()) THEN
        RAISE insufficient_privilege USING MESSAGE = 'That line of history is not yours to add to.';
    END IF;
    IF TG_TABLE_NAME = 'rule_deployments' THEN
        IF NOT EXISTS (SELECT FROM rule_versions WHERE id = line.version AND entry = line.entry AND state = 'published') THEN
            RAISE insufficient_privilege USING MESSAGE = 'Only a published version can be deployed.';
        END IF;
        NEW.moment := rule_time(NEW.moment::timestamptz);
    ELSIF (TG_TABLE_NAME = 'rule_verdicts') <> (line.action IN ('approved', 'rejected')) THEN
        RAISE insufficient_privilege USING MESSAGE = 'Only an approver approves or sends back.';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER rule_guard BEFORE INSERT ON rule_remarks FOR EACH ROW EXECUTE FUNCTION rule_guard_detail();
CREATE TRIGGER rule_guard BEFORE INSERT ON rule_verdicts FOR EACH ROW EXECUTE FUNCTION rule_guard_detail();
CREATE TRIGGER rule_guard BEFORE INSERT ON rule_deployments FOR EACH ROW EXECUTE FUNCTION rule_guard_detail();

-- As `editors_of` in sign_offs.py.
CREATE FUNCTION rule_editors(draft rule_versions) RETURNS SETOF text
LANGUAGE plpgsql SET search_path = {schema}, pg_temp AS $$
DECLARE
    wanted text[] := ARRAY[draft.major || '.' || draft.minor];
    has_restored boolean := false;
    line record;
BEGIN
    FOR line IN
        SELECT e.*, v.major || '.' || v.minor AS number FROM rule_events e JOIN rule_versions v ON v.id = e.version
        WHERE v.entry = draft.entry ORDER BY e.id DESC
    LOOP
        CONTINUE WHEN line.number <> ALL (wanted);
        IF line.revision IS NOT NULL THEN
            RETURN NEXT line.author;
        END IF;
        has_restored := has_restored OR line.action IN ('restored', 'drew');
        IF line.action = 'published' AND line.version <> draft.id
            OR line.action IN ('created', 'imported', 'copied') AND line.revision IS NOT NULL AND NOT has_restored THEN
            wanted := array_remove(wanted, line.number);
        END IF;
        IF line.action IN ('copied', 'drew') THEN
            wanted := wanted || substr(line.detail, length('from ') + 1);
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION rule_guard_version() RETURNS trigger LANGUAGE plpgsql SET search_path = {schema}, pg_temp AS $$
DECLARE
    saved rule_events;
BEGIN
    NEW.author := session_user;
    IF NEW.state NOT IN ('draft', 'deleted', 'published') OR TG_OP = 'INSERT' AND NEW.state <> 'draft'
        OR TG_OP = 'UPDATE' AND (NEW.id, NEW.entry, NEW.major, NEW.minor) <> (OLD.id, OLD.entry, OLD.major, OLD.minor) THEN
        RAISE insufficient_privilege USING MESSAGE = 'A version starts as a draft, and keeps its number.';
    ELSIF OLD.state = 'published' THEN
        IF (NEW.state, NEW.revision, NEW.vocabularies) IS DISTINCT FROM (OLD.state, OLD.revision, OLD.vocabularies) THEN
            RAISE insufficient_privilege USING MESSAGE = 'A published version never changes.';
        END IF;
    ELSIF NEW.state = 'published' AND rule_approvals_needed() > 0 THEN
        SELECT * INTO saved FROM rule_events WHERE version = NEW.id AND revision IS NOT NULL ORDER BY id DESC LIMIT 1;
        IF saved.revision IS DISTINCT FROM NEW.revision OR rule_approvals_needed() > (
            WITH said AS (
                SELECT e.id, e.action, e.author FROM rule_verdicts v JOIN rule_events e ON e.id = v.event
                WHERE e.version = NEW.id AND e.id > saved.id AND v.revision = NEW.revision
                    AND v.vocabularies IS NOT DISTINCT FROM NEW.vocabularies
                    AND v.name = (SELECT name FROM rule_entries WHERE id = NEW.entry)
            )
            SELECT count(DISTINCT author) FROM said
            WHERE id > ALL (SELECT id FROM said WHERE action = 'rejected') AND author NOT IN (SELECT rule_editors(NEW))
        ) THEN
            RAISE insufficient_privilege USING MESSAGE = 'The draft lacks the approvals that the policy asks for.';
        END IF;
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER rule_guard BEFORE INSERT OR UPDATE ON rule_versions FOR EACH ROW EXECUTE FUNCTION rule_guard_version();

CREATE FUNCTION rule_guard_name() RETURNS trigger LANGUAGE plpgsql SET search_path = {schema}, pg_temp AS $$
BEGIN
    IF (NEW.id, NEW.kind) <> (OLD.id, OLD.kind) OR NEW.name <> OLD.name AND rule_approvals_needed() > 0
        AND EXISTS (SELECT FROM rule_versions WHERE entry = OLD.id AND state = 'published') THEN
        RAISE insufficient_privilege USING MESSAGE = 'What was approved keeps its name.';
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER rule_guard BEFORE UPDATE ON rule_entries FOR EACH ROW EXECUTE FUNCTION rule_guard_name();

-- Whoever could read or write before the upgrade still can, so that no host stops. Nobody becomes an approver by it.
DO $$
DECLARE
    held record;
BEGIN
    FOR held IN
        SELECT privilege_type AS privilege, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS holder
        FROM pg_class, aclexplode(relacl) WHERE oid = 'rule_versions'::regclass AND privilege_type IN ('SELECT', 'INSERT')
    LOOP
        EXECUTE format('GRANT %s ON rule_remarks, rule_deployments TO %s', held.privilege, held.holder);
        IF held.privilege = 'SELECT' THEN
            EXECUTE format('GRANT SELECT ON rule_events, rule_verdicts, rule_policies TO %s', held.holder);
        END IF;
    END LOOP;
END $$;
