-- An entry's hash, given the hash of the entry before it.
CREATE OR REPLACE FUNCTION pitcrew.audit_link(p_before bytea, e pitcrew.audit) RETURNS bytea LANGUAGE sql STABLE
RETURN sha256(p_before
    || pitcrew.audit_field(int8send(e.seq)) || pitcrew.audit_field(timestamptz_send(e.at))
    || pitcrew.audit_field(int8send(e.job_id)) || pitcrew.audit_field(convert_to(e.session, 'UTF8'))
    || pitcrew.audit_field(convert_to(e.actor, 'UTF8')) || pitcrew.audit_field(convert_to(e.kind, 'UTF8'))
    || pitcrew.audit_field(convert_to(e.action, 'UTF8')) || pitcrew.audit_field(convert_to(e.outcome, 'UTF8'))
    || pitcrew.audit_field(convert_to(e.detail, 'UTF8')));
