-- Ends a watch whose window is over. Returns the seconds to go, if it is not.
CREATE OR REPLACE FUNCTION pitcrew.close_watch(p_id bigint) RETURNS double precision LANGUAGE plpgsql AS $$
DECLARE
    it pitcrew.remediations := pitcrew.lock_remediation(p_id);
BEGIN
    IF it.outcome = 'verifying' AND now() < it.finished_at + it.watch THEN
        RETURN extract(epoch FROM it.finished_at + it.watch - now());
    -- Alertmanager and Grafana say when an alert ends, so their silence means that it still fires.
    ELSIF (SELECT origin = 'event' OR recovered_at IS NOT NULL FROM pitcrew.runs WHERE id = it.run_id) THEN
        PERFORM pitcrew.settle_watch(p_id, 'held', 'its alert did not fire again within the watch window');
    ELSE
        PERFORM pitcrew.settle_watch(p_id, 'did_not_hold', 'its alert did not recover within the watch window');
    END IF;
    RETURN NULL;
END $$;
