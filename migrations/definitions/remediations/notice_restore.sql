-- Ends the remediations that were open in a backup, since each may have run after the backup was taken.
-- A row that pg_restore loads gets a new transaction id, and a copy of the files that is recovered to a point in
-- time, or promoted, gets a new timeline.
CREATE OR REPLACE FUNCTION pitcrew.notice_restore() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    v_server text := concat_ws(' ', (pg_control_system()).system_identifier,
        greatest((pg_control_checkpoint()).timeline_id, (pg_control_recovery()).min_recovery_end_timeline));
    known record;
BEGIN
    IF EXISTS (SELECT FROM pitcrew.known_copy WHERE identity = v_server || ' ' || xmin) THEN
        RETURN;
    END IF;
    SELECT identity, identity = v_server || ' ' || xmin AS is_same INTO known FROM pitcrew.known_copy FOR UPDATE;
    IF NOT known.is_same THEN
        PERFORM pitcrew.abandon_remediation(id, 'superseded', 'the database was restored from a copy, and it may have been decided since')
        FROM pitcrew.remediations WHERE state = 'proposed';
        PERFORM pitcrew.abandon_remediation(id, 'outcome_unknown',
            'outcome unknown: the database was restored from a copy in which it was under way, so no step is run again. Look at whether its commands took effect')
        FROM pitcrew.remediations WHERE state = 'running';
    END IF;
    UPDATE pitcrew.known_copy SET identity = v_server || ' ' || pg_current_xact_id()::xid;
END $$;
