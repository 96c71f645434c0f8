-- Has each of a run's reports noted on each of its PagerDuty incidents, once. The caller has locked the run.
CREATE OR REPLACE FUNCTION pitcrew.send_notes(p_run bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    note pitcrew.pagerduty_notes;
BEGIN
    -- A recovery with no fix at stake has no report, and stands here as the report 0.
    FOR note IN
        INSERT INTO pitcrew.pagerduty_notes
        SELECT incident.id, report.job_id FROM pitcrew.pagerduty_incidents incident JOIN pitcrew.reports report USING (run_id)
        WHERE run_id = p_run AND report.status <> 'declined'
        UNION ALL
        SELECT incident.id, 0 FROM pitcrew.pagerduty_incidents incident JOIN pitcrew.runs run ON run.id = run_id
        WHERE run_id = p_run AND recovered_at IS NOT NULL
          AND NOT EXISTS (SELECT FROM pitcrew.remediations WHERE run_id = p_run AND (state = 'running' OR outcome IN ('verifying', 'held')))
        ORDER BY 2
        ON CONFLICT DO NOTHING RETURNING *
    LOOP
        PERFORM pitcrew.enqueue('note', to_jsonb(note) || jsonb_build_object('run', p_run), 1::smallint, NULL, 20::smallint, 'notes', 1, NULL);
        PERFORM pg_notify('pitcrew_jobs', '');
    END LOOP;
END $$;

-- Records an incident's newest event and its run, and has that run's reports so far noted on it.
CREATE OR REPLACE FUNCTION pitcrew.link_incident(p_id text, p_run bigint, p_follows_alerts boolean, p_at timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM pitcrew.runs WHERE id = p_run FOR NO KEY UPDATE;
    INSERT INTO pitcrew.pagerduty_incidents AS known VALUES (p_id, p_run, p_follows_alerts, p_at)
    ON CONFLICT (id) DO UPDATE SET run_id = coalesce(p_run, known.run_id), follows_alerts = p_follows_alerts, occurred_at = p_at;
    PERFORM pitcrew.send_notes(p_run);
END $$;
