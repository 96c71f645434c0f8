-- What a run's recovery means for its procedures. The caller has locked the run.
CREATE OR REPLACE FUNCTION pitcrew.note_recovery(p_run bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pitcrew.supersede(p_run, 'its alert recovered');
    PERFORM pitcrew.end_remediation(id, 'superseded', 'its alert recovered before a worker began it') FROM pitcrew.remediations m
    WHERE run_id = p_run AND state = 'running' AND NOT EXISTS (SELECT FROM pitcrew.remediation_commands WHERE remediation_id = m.id);
    PERFORM pitcrew.settle_watch(id, 'held', 'its alert recovered') FROM pitcrew.remediations WHERE run_id = p_run;
END $$;
