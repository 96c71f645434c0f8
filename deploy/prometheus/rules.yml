# Alerts on Pitcrew. Every replica reports the same fleet-wide series, so the rules take their max and never their sum.
# Only PitcrewDown depends on the name of the scrape job. Two fleets need two job names.
groups:
  - name: pitcrew
    rules:
      - alert: PitcrewDown
        expr: max by (job) (up{job="pitcrew"}) == 0 or absent(up{job="pitcrew"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica answers a scrape, so webhooks may be lost.
          description: Check that pitcrew serve runs, and that the scrape's token is not revoked.

      - alert: PitcrewDatabaseAway
        expr: pitcrew_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not reach Postgres."
          description: It answers webhooks with 503. Check the database and DATABASE_URL.

      - alert: PitcrewRequestsFailing
        expr: |
          sum by (job) (rate(pitcrew_http_requests_total{status=~"5..", route!="/readyz"}[5m]))
            / sum by (job) (rate(pitcrew_http_requests_total{route!~"/metrics|/healthz|/readyz"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over one request in twenty fails.
          description: Each failure is in the server's log, with its error_id.

      - alert: PitcrewWebhooksRefused
        expr: |
          sum by (job, route) (rate(pitcrew_http_requests_total{route=~"/(webhooks|hooks|eve/v1/ci)/.+", status="401"}[15m]))
            / sum by (job, route) (rate(pitcrew_http_requests_total[15m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Most calls of {{ $labels.route }} have a wrong signature or token."
          description: Compare the sender's secret with Pitcrew's.

      - alert: PitcrewNoWorker
        expr: |
          max by (job, kind) (pitcrew_queue_jobs{state="ready"}) > 0
            and max by (job, kind) (pitcrew_queue_workers) == 0
            and max by (job, kind) (pitcrew_queue_paused) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Jobs of the kind {{ $labels.kind }} wait, and no worker takes them."
          description: Start a worker, or add the kind to one's --kinds.

      - alert: PitcrewQueueSlow
        expr: |
          max by (job, kind) (pitcrew_queue_longest_wait_seconds) > 1800
            and max by (job, kind) (pitcrew_queue_workers) > 0
            and max by (job, kind) (pitcrew_queue_paused) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A job of the kind {{ $labels.kind }} has waited for over half an hour."
          description: Add workers. If one repository has them all, raise PITCREW_REPO_CONCURRENCY.

      - alert: PitcrewQueuePaused
        expr: max by (job, kind) (pitcrew_queue_paused) == 1
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "The kind {{ $labels.kind }} has been paused for six hours."
          description: "To end the pause: pitcrew jobs resume {{ $labels.kind }}"

      - alert: PitcrewDeadJobs
        expr: max by (job, kind) (pitcrew_queue_jobs{state="dead"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Jobs of the kind {{ $labels.kind }} are dead."
          description: See why with pitcrew jobs --state dead, then retry or cancel each.

      - alert: PitcrewWorkFailing
        expr: |
          max by (job, kind) (increase(pitcrew_outcomes_total{outcome="failed"}[1h])) > 2.5
            and max by (job, kind) (increase(pitcrew_outcomes_total{outcome="failed"}[1h]))
              > 0.5 * sum by (job, kind) (max by (job, kind, outcome) (increase(pitcrew_outcomes_total{outcome!="skipped"}[1h])))
        labels: {severity: warning}
        annotations:
          summary: "Most work of the kind {{ $labels.kind }} failed in the last hour."
          description: The board has each reason.

      - alert: PitcrewReportsUndelivered
        expr: max by (job) (pitcrew_undelivered_reports) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Reports have not reached their address.
          description: ops.reports has each error.

      - alert: PitcrewBudgetNearlySpent
        expr: max by (job) (pitcrew_spent_today_usd) / min by (job) (pitcrew_daily_budget_usd) > 0.9
        labels: {severity: warning}
        annotations:
          summary: Over nine tenths of today's budget for the model are spent.
          description: Wait for midnight in UTC, or raise PITCREW_DAILY_BUDGET_USD.
