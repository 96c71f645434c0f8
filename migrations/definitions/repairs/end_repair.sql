-- Records a repair's outcome; the first one stands. With p_first_look its fix is followed from then on, and
-- the branch's other fixes, whose place it may take, are told. With p_failures it does nothing, and returns
-- false, if more than that many have joined the repair.
CREATE OR REPLACE FUNCTION pitcrew.end_repair(
    p_id bigint, p_outcome text, p_reason text, p_first_look interval, p_failures bigint, p_skip_kind text,
    p_skip_cause text
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    ended pitcrew.repairs;
BEGIN
    IF p_failures IS NOT NULL THEN
        PERFORM pitcrew.repair_at_work(provider, repo, branch, sha) FROM pitcrew.repairs WHERE id = p_id;
        IF (SELECT count(*) FROM pitcrew.repair_pipelines WHERE repair_id = p_id) > p_failures THEN
            RETURN false;
        END IF;
    END IF;
    UPDATE pitcrew.repairs
    SET outcome = p_outcome, reason = p_reason, skip_kind = p_skip_kind, skip_cause = p_skip_cause,
        finished_at = now(), live = p_first_look IS NOT NULL
    WHERE id = p_id AND outcome IS NULL RETURNING * INTO ended;
    PERFORM pitcrew.give_up_lead(p_id);
    PERFORM pitcrew.wake(ARRAY(SELECT id FROM pitcrew.repairs WHERE base_repair_id = p_id AND outcome IS NULL));
    IF ended.live THEN
        PERFORM pitcrew.follow_up(p_id, 'timer', now() + p_first_look);
        PERFORM pitcrew.follow_up(id, 'branch') FROM pitcrew.repairs
        WHERE live AND (provider, repo, branch) = (ended.provider, ended.repo, ended.branch)
          AND id <> p_id AND pull_request IS NOT NULL;
        UPDATE pitcrew.repairs
        SET outcome = 'continued', live = false, reason = format('repair %s carries on in %s', p_id, pull_request_url)
        WHERE id = ended.parent_id AND outcome IN ('published', 'verified');
        UPDATE pitcrew.code_fixes SET repair_id = p_id WHERE repair_id = ended.parent_id;
    END IF;
    RETURN true;
END $$;
