-- Records that the watched fixes for an alert did not hold.
CREATE OR REPLACE FUNCTION pitcrew.note_refire(p_subject text) RETURNS void LANGUAGE sql AS $$
    SELECT pitcrew.settle_watch(m.id, 'did_not_hold', 'its alert fired again')
    FROM pitcrew.runs r JOIN pitcrew.remediations m ON m.run_id = r.id
    WHERE r.subject = p_subject AND m.outcome = 'verifying' AND now() < m.finished_at + m.watch
$$;
