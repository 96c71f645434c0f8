-- Each repository's last webhook, among the newest deliveries that pitcrew.repositories has not taken in.
-- An index of deliveries by repository would cost the receiver an entry for each.
CREATE OR REPLACE VIEW pitcrew.new_webhooks AS
SELECT provider COLLATE "C", repo COLLATE "C", max(id) AS last_delivery_id, max(received_at) AS last_webhook_at
FROM (
    SELECT id, provider, repo, event, received_at FROM pitcrew.deliveries
    WHERE id > (SELECT coalesce(max(last_delivery_id), 0) FROM pitcrew.repositories) ORDER BY id DESC LIMIT 20000
) newest
WHERE repo IS NOT NULL AND event <> 'sweep' GROUP BY 1, 2;
