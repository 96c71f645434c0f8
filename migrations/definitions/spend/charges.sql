-- All that has been paid for: finished model turns, and requests that gave no reply.
CREATE OR REPLACE VIEW pitcrew.charges AS
SELECT job_id, finished_at, provider, cost_usd, is_estimate FROM pitcrew.model_turns
UNION ALL
SELECT job_id, finished_at, provider, cost_usd, true FROM pitcrew.lost_requests;
