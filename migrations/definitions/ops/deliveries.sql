CREATE OR REPLACE VIEW ops.deliveries AS
SELECT d.id, d.provider, d.delivery_id, d.event, d.repo,
       CASE WHEN r.outcome = 'skipped' THEN 'skipped' ELSE d.state::text END AS state,
       CASE WHEN r.outcome = 'skipped' THEN r.reason ELSE d.reason END AS reason,
       d.repair_id, d.times_received, d.received_at, d.run_id,
       coalesce(d.about, r.branch COLLATE "default") AS about
FROM pitcrew.deliveries d LEFT JOIN pitcrew.repairs r ON r.id = d.repair_id;

CALL pitcrew.describe('deliveries', 'Every authentic webhook, once. An alert that is skipped beside others has a row of its own too.',
    'id', 'The row, in order of arrival.',
    'provider', 'The forge, or alertmanager, grafana or event.',
    'delivery_id', 'The forge''s id for it, kept on a redelivery. For an alert, a hash of its body.',
    'event', 'The forge''s name for the event.',
    'repo', 'owner/name, if the event names one.',
    'state', 'accepted (started a repair or run), joined (one answers for it, or takes it as news), ignored (no work) or skipped (its repair was; redeliver it to ask again).',
    'reason', 'Why.',
    'repair_id', 'Its repair in ops.repairs.',
    'times_received', 'How often it has arrived.',
    'received_at', 'When it first arrived.',
    'run_id', 'Its run in ops.runs: the first, if it concerns several.',
    'about', 'Its branch, or its alerts'' titles, where it names any.');
