-- From this version on, each function and view has one current file in definitions/.

-- Each text of a definition that has been applied. The newest row for a path is the one in force.
CREATE TABLE pitcrew.definitions (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    schema_version bigint NOT NULL,
    path           text NOT NULL,
    sha256         bytea NOT NULL
);

-- The version that a worker was built for.
ALTER TABLE pitcrew.workers ADD schema_version bigint;

-- A step's writer hands in its audit entries.
ALTER TABLE pitcrew.open_calls ADD tool text;
UPDATE pitcrew.open_calls SET tool = pitcrew.tool_of(step);
ALTER TABLE pitcrew.open_calls ALTER tool SET NOT NULL;
DROP FUNCTION pitcrew.audit_tool_call, pitcrew.audit_push CASCADE;
DROP FUNCTION pitcrew.tool_of, pitcrew.step_json;

-- The definitions have these functions under plainer names.
DROP FUNCTION pitcrew.mourn_repair, pitcrew.mourn_turn, pitcrew.mourn_remediation CASCADE;
DROP FUNCTION pitcrew.tell, pitcrew.tend;
ALTER TABLE pitcrew.holds RENAME TO rate_limits;
ALTER TABLE pitcrew.job_events RENAME telling TO event_seq;

-- Which copy of the database this was when a replica last looked. See pitcrew.notice_restore.
CREATE TABLE pitcrew.known_copy (identity text);
INSERT INTO pitcrew.known_copy VALUES (NULL);
