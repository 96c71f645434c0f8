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

      # A status has no series until it is first answered, and increase() does not count that first one.
      # The last part finds a series that comes back after a restart, with the count that it had before.
      - alert: PitcrewWebhooksInvalid
        expr: |
          count by (job, route) (
            increase(pitcrew_http_requests_total{route=~"/(webhooks|hooks|eve/v1/ci)/.+", status=~"400|413"}[1h]) > 0
              or pitcrew_http_requests_total{route=~"/(webhooks|hooks|eve/v1/ci)/.+", status=~"400|413"}
                unless pitcrew_http_requests_total offset 1h
              or max_over_time((
                pitcrew_http_requests_total{route=~"/(webhooks|hooks|eve/v1/ci)/.+", status=~"400|413"}
                  unless pitcrew_http_requests_total offset 1m
                  and on (job, instance) up offset 1m == 1
              )[1h:1m])
          )
        labels: {severity: warning}
        annotations:
          summary: "A call of {{ $labels.route }} in the last hour was too large or malformed, so nothing was done about it."
          description: The server's log has the cause. For a storm of alerts, set max_alerts to 5000 in the sender's webhook.

      - alert: PitcrewNoWorker
        expr: |
          max by (job, kind) (pitcrew_queue_jobs{state="ready"}) > 0
            and max by (job, kind) (pitcrew_queue_workers) == 0
            and max by (job, kind) (pitcrew_queue_paused) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Jobs of the kind {{ $labels.kind }} wait, and no worker takes them."
          description: Start a worker, add the kind to one's --kinds, or make room on a full disk.

      - alert: PitcrewWorkerDiskFull
        expr: max by (job) (pitcrew_workers_obstructed) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A worker's disk is full, so it takes no repairs, runs or checks.
          description: >-
            ops.workers names it. Free space under PITCREW_DATA_DIR, or lower PITCREW_TOOLCHAIN_MIB and
            PITCREW_CACHE_TOTAL_MIB.

      # This reads the kubelet's series, and is silent without them.
      - alert: PitcrewVolumeNearlyFull
        expr: |
          min by (namespace, persistentvolumeclaim) (
            kubelet_volume_stats_available_bytes{persistentvolumeclaim=~"data-pitcrew-worker-[0-9]+"}
          ) < 2 * 1024 ^ 3
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.persistentvolumeclaim }} has under 2 GiB free. Below 1 GiB, sandboxes cannot write."
          description: Enlarge the claim, or lower PITCREW_TOOLCHAIN_MIB and PITCREW_CACHE_TOTAL_MIB.

      - alert: PitcrewQueueSlow
        expr: |
          max by (job, kind) (pitcrew_queue_longest_wait_seconds{kind!~"thread|chat|incident|note"}) > 1800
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
        expr: max by (job, kind) (pitcrew_queue_jobs{state="dead", kind!~"thread|chat|incident|note"}) > 0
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

  - name: pitcrew-repairs
    rules:
      # Some repairs always wait, as for a rerun of their pipeline. It is trouble when no other gets through meanwhile.
      - alert: PitcrewRepairsPutOff
        expr: |
          max by (job) (pitcrew_queue_jobs{kind="repair", state="scheduled"}) >= 5
            and max by (job) (increase(pitcrew_reproductions_total[15m])) == 0
            unless max by (job) (pitcrew_queue_paused{kind="repair"}) == 1
            unless on (job) ALERTS{alertname="PitcrewBudgetNearlySpent"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Five or more repairs are put off, and none gets through.
          description: >-
            Toolchain downloads, the forge or the model may be failing. See which with pitcrew jobs --state scheduled.
            For toolchains, let the workers reach conda-forge, or set PITCREW_TOOLCHAIN_MIRROR.

      # The other causes are a choice, such as having no policy or no model, or are not the operator's to cure.
      - alert: PitcrewRepairsSkipped
        expr: |
          max by (job, cause) (increase(pitcrew_repairs_skipped_total{cause=~"invalid_policy|cannot_run|budget"}[6h])) > 4.5
            and max by (job, cause) (increase(pitcrew_repairs_skipped_total[6h]))
              > on (job) group_left 0.25 * sum by (job) (max by (job, outcome) (increase(pitcrew_outcomes_total{kind="repair"}[6h])))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the repairs in six hours were skipped with the cause {{ $labels.cause }}."
          description: >-
            {{ if eq $labels.cause "invalid_policy" }}Mend the policy on the default branch. pitcrew policy check names the line.
            {{- else if eq $labels.cause "cannot_run" }}pitcrew repos check names what the sandbox lacks, such as a toolchain.
            {{- else }}Raise PITCREW_DAILY_BUDGET_USD or PITCREW_REPO_DAILY_BUDGET_USD.
            {{- end }} ops.skips names the repositories.

      - alert: PitcrewFailuresNotReproduced
        expr: |
          max by (job) (increase(pitcrew_reproductions_total{reproduced="false"}[6h])) > 9.5
            and max by (job) (increase(pitcrew_reproductions_total{reproduced="false"}[6h]))
              > 3 * max by (job) (increase(pitcrew_reproductions_total{reproduced="true"}[6h]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over three quarters of CI's failures in six hours did not show in the sandbox.
          description: >-
            The workers may not reach toolchains or package registries, or the tests are flaky. pitcrew repos check
            names what the sandbox lacks.

      - alert: PitcrewFixesUnproven
        expr: |
          max by (job) (increase(pitcrew_fixes_total{proven="false"}[1d])) > 4.5
            and max by (job) (increase(pitcrew_fixes_total{proven="false"}[1d]))
              > max by (job) (increase(pitcrew_fixes_total{proven="true"}[1d]))
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Most fixes of the last day are unproven.
          description: Their jobs could not be replayed, or did not fail as in CI. Each pull request says why, as does pitcrew repos check.

      # A repository with no policy counts too, so the number is seldom 0, and only a jump is news.
      - alert: PitcrewRepositoriesWithProblems
        expr: |
          max by (job) (pitcrew_repositories_with_problems) - max by (job) (pitcrew_repositories_with_problems offset 12h) >= 3
        for: 30m
        labels: {severity: info}
        annotations:
          summary: At least three more repositories than twelve hours ago cannot be repaired at all.
          description: They lack a valid policy, or the credentials no longer reach them. pitcrew repos gives each cure.

  # Slack has the kinds thread (out) and chat (in), and PagerDuty has note (out) and incident (in).
  - name: pitcrew-deliveries
    rules:
      - alert: PitcrewDeliveriesLate
        expr: |
          max by (job, kind) (pitcrew_queue_longest_wait_seconds{kind=~"thread|chat|incident|note"}) > 300
            and max by (job, kind) (pitcrew_queue_workers) > 0
            and max by (job, kind) (pitcrew_queue_paused) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Messages of Slack or PagerDuty ({{ $labels.kind }}) wait over five minutes for a free worker."
          description: Add workers, or start one with --kinds thread,chat,incident,note.

      # A thread's job also schedules its own next edit, but then it ends. Once raised, this holds until a job does end.
      - alert: PitcrewDeliveriesPutOff
        expr: |
          max by (job, kind) (pitcrew_queue_jobs{kind=~"thread|note", state="scheduled"}) > 0
            and max by (job, kind) (increase(pitcrew_jobs_finished_total{state="done"}[15m])) == 0
            and on (job, kind) (
              max by (job, kind) (pitcrew_queue_jobs{state="scheduled"})
                > max by (job, kind) (pitcrew_queue_jobs{state="scheduled"} offset 15m)
              or ALERTS{alertname="PitcrewDeliveriesPutOff"}
            )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Messages to Slack or PagerDuty ({{ $labels.kind }}) are put off, and none gets through."
          description: >-
            The service is down, out of the workers' reach, or has set a rate limit. See which with
            pitcrew jobs --state scheduled --kind {{ $labels.kind }}. They are tried again by themselves.

      - alert: PitcrewDeliveriesDead
        expr: max by (job, kind) (pitcrew_queue_jobs{state="dead", kind=~"thread|chat|incident|note"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Messages of Slack or PagerDuty ({{ $labels.kind }}) were given up."
          description: >-
            {{ if match "thread|chat" $labels.kind }}Check PITCREW_SLACK_BOT_TOKEN, and that the app is in the channel.
            {{- else }}Check PITCREW_PAGERDUTY_TOKEN and PITCREW_PAGERDUTY_FROM.
            {{- end }} See each error with pitcrew jobs --state dead, then retry or cancel each.

      # Skips for a level or a title are what the settings ask for.
      - alert: PitcrewSendersRefused
        expr: max by (job) (increase(pitcrew_alerts_skipped_total{cause="sender"}[1h])) > 4.5
        for: 5m
        labels: {severity: info}
        annotations:
          summary: Five or more alerts in an hour were not investigated, since their sender may not start work.
          description: ops.deliveries has each. Add those who may to PITCREW_FOLLOW_UP_SENDERS.
