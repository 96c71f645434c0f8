-- A run as the rules read it: a RunRecord. Of its ended remediations it has the newest, and the one in p_remediation.
CREATE OR REPLACE FUNCTION pitcrew.run_record(r pitcrew.runs, p_remediation bigint DEFAULT NULL) RETURNS jsonb
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN to_jsonb(r) || jsonb_build_object(
        'now', now(),
        'firing', (
            SELECT coalesce(jsonb_object_agg(subject, alerts), '{}')
            FROM (SELECT subject, count(*) AS alerts FROM pitcrew.episodes WHERE run_id = r.id AND ended_at IS NULL GROUP BY 1) firing),
        'turns', (
            SELECT jsonb_build_object(
                'cause', min(cause) FILTER (WHERE job_id = r.last_turn),
                'created_at', min(created_at) FILTER (WHERE job_id = r.last_turn),
                'finished_at', min(finished_at) FILTER (WHERE job_id = r.last_turn),
                'answered_follow_ups', count(*) FILTER (WHERE cause = 'follow_up' AND finished_at IS NOT NULL AND error IS NULL),
                'of_alerts', count(*) FILTER (WHERE cause IN ('refire', 'new_alert')),
                'has_reply', bool_or(EXISTS (SELECT FROM pitcrew.model_turns m WHERE m.job_id = t.job_id OFFSET 0)),
                'by_message', coalesce(jsonb_object_agg(message_id, job_id) FILTER (WHERE message_id IS NOT NULL), '{}'))
            FROM pitcrew.run_turns t WHERE run_id = r.id),
        'remediations', (
            SELECT coalesce(jsonb_agg(to_jsonb(m) || jsonb_build_object(
                'cooldown_seconds', extract(epoch FROM m.cooldown),
                'watch_seconds', extract(epoch FROM m.watch),
                'held_back_by', (SELECT to_jsonb(c) FROM pitcrew.cooling(m.cooldown_keys) c WHERE m.state = 'proposed'),
                'commands', (SELECT coalesce(jsonb_agg(to_jsonb(c) - 'output'), '[]')
                             FROM pitcrew.remediation_commands c WHERE remediation_id = m.id)) ORDER BY m.id), '[]')
            FROM pitcrew.remediations m
            WHERE run_id = r.id AND (card <> 'done' OR state = 'proposed' OR id = p_remediation OR id IN (
                SELECT id FROM pitcrew.remediations WHERE run_id = r.id ORDER BY id DESC LIMIT 10))));
END $$;
