# promtool test rules rules.test.yml
rule_files: [rules.yml]
tests:
  - name: a healthy fleet with one replica down is quiet, and replicas are not added up
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew", instance="a"}', values: 1x60}
      - {series: 'up{job="pitcrew", instance="b"}', values: 1x60}
      - {series: 'up{job="pitcrew", instance="c"}', values: 0x60}
      - {series: 'pitcrew_database_up{job="pitcrew", instance="a"}', values: 1x30 0 1x30}
      - {series: 'pitcrew_spent_today_usd{job="pitcrew", instance="a"}', values: 30x60}
      - {series: 'pitcrew_spent_today_usd{job="pitcrew", instance="b"}', values: 30x60}
      - {series: 'pitcrew_daily_budget_usd{job="pitcrew", instance="a"}', values: 50x60}
      - {series: 'pitcrew_outcomes_total{job="pitcrew", instance="a", kind="run", outcome="failed"}', values: 0x10 2x50}
      - {series: 'pitcrew_outcomes_total{job="pitcrew", instance="b", kind="run", outcome="failed"}', values: 0x10 2x50}
      - {series: 'pitcrew_outcomes_total{job="pitcrew", instance="a", kind="repair", outcome="failed"}', values: 0+1x60}
      - {series: 'pitcrew_outcomes_total{job="pitcrew", instance="a", kind="repair", outcome="published"}', values: 0+9x60}
      - {series: 'pitcrew_http_requests_total{job="pitcrew", route="/webhooks/github", status="202"}', values: 0+100x60}
      - {series: 'pitcrew_http_requests_total{job="pitcrew", route="/webhooks/github", status="401"}', values: 0+1x60}
      - {series: 'pitcrew_http_requests_total{job="pitcrew", route="/webhooks/github", status="503"}', values: 0+1x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="repair", state="ready"}', values: 9x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="repair", state="dead"}', values: 0x60}
      - {series: 'pitcrew_queue_longest_wait_seconds{job="pitcrew", kind="repair"}', values: 600x60}
      - {series: 'pitcrew_queue_workers{job="pitcrew", kind="repair"}', values: 2x60}
      - {series: 'pitcrew_queue_paused{job="pitcrew", kind="repair"}', values: 0x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: each trouble raises its own alert
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew", instance="a"}', values: 0x60}
      - {series: 'pitcrew_database_up{job="pitcrew", instance="a"}', values: 0x60}
      - {series: 'pitcrew_spent_today_usd{job="pitcrew"}', values: 46x60}
      - {series: 'pitcrew_daily_budget_usd{job="pitcrew"}', values: 50x60}
      - {series: 'pitcrew_undelivered_reports{job="pitcrew"}', values: 1x60}
      - {series: 'pitcrew_outcomes_total{job="pitcrew", kind="run", outcome="failed"}', values: 0+2x60}
      - {series: 'pitcrew_outcomes_total{job="pitcrew", kind="run", outcome="completed"}', values: 0+1x60}
      - {series: 'pitcrew_http_requests_total{job="pitcrew", route="/webhooks/github", status="401"}', values: 0+5x60}
      - {series: 'pitcrew_http_requests_total{job="pitcrew", route="/webhooks/gitlab", status="503"}', values: 0+1x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="run", state="dead"}', values: 1x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="run", state="ready"}', values: 9x60}
      - {series: 'pitcrew_queue_longest_wait_seconds{job="pitcrew", kind="run"}', values: 2000x60}
      - {series: 'pitcrew_queue_workers{job="pitcrew", kind="run"}', values: 0x60}
      - {series: 'pitcrew_queue_paused{job="pitcrew", kind="run"}', values: 0x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="repair", state="ready"}', values: 9x60}
      - {series: 'pitcrew_queue_longest_wait_seconds{job="pitcrew", kind="repair"}', values: 2000x60}
      - {series: 'pitcrew_queue_workers{job="pitcrew", kind="repair"}', values: 1x60}
      - {series: 'pitcrew_queue_paused{job="pitcrew", kind="repair"}', values: 0x60}
    promql_expr_test:
      - expr: count by (alertname, kind, route) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="PitcrewDown"}', value: 1}
          - {labels: '{alertname="PitcrewDatabaseAway"}', value: 1}
          - {labels: '{alertname="PitcrewRequestsFailing"}', value: 1}
          - {labels: '{alertname="PitcrewWebhooksRefused", route="/webhooks/github"}', value: 1}
          - {labels: '{alertname="PitcrewNoWorker", kind="run"}', value: 1}
          - {labels: '{alertname="PitcrewQueueSlow", kind="repair"}', value: 1}
          - {labels: '{alertname="PitcrewDeadJobs", kind="run"}', value: 1}
          - {labels: '{alertname="PitcrewWorkFailing", kind="run"}', value: 1}
          - {labels: '{alertname="PitcrewReportsUndelivered"}', value: 1}
          - {labels: '{alertname="PitcrewBudgetNearlySpent"}', value: 1}

  - name: one notification that is refused for its size is told of for an hour, the first as well as a later one
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew"}', values: 1x200}
      - {series: 'pitcrew_http_requests_total{job="pitcrew", route="/webhooks/alertmanager", status="413"}', values: _x10 1x120 2x70}
      - {series: 'pitcrew_http_requests_total{job="pitcrew", route="/v1/runs", status="400"}', values: 0+1x200}
    promql_expr_test:
      - &refused
        expr: count by (alertname, route) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="PitcrewWebhooksInvalid", route="/webhooks/alertmanager"}', value: 1}]
      - {expr: ALERTS, eval_time: 2h, exp_samples: []}
      - {<<: *refused, eval_time: 140m}

  - name: a refusal after a restart is told of, and a failed scrape is no refusal
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew"}', values: 1x100 0 1x100}
      - {series: 'pitcrew_http_requests_total{job="pitcrew", route="/webhooks/alertmanager", status="413"}', values: 1x100 stale _x9 1x90}
      - {series: 'pitcrew_http_requests_total{job="pitcrew", route="/webhooks/github", status="400"}', values: 1x100 stale 1x100}
    promql_expr_test:
      - {<<: *refused, eval_time: 115m}

  - name: a pause explains a queue that stands still, until it looks forgotten
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew", instance="a"}', values: 1x370}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="repair", state="ready"}', values: 9x370}
      - {series: 'pitcrew_queue_longest_wait_seconds{job="pitcrew", kind="repair"}', values: 0+60x370}
      - {series: 'pitcrew_queue_workers{job="pitcrew", kind="repair"}', values: 0x30 1x340}
      - {series: 'pitcrew_queue_paused{job="pitcrew", kind="repair"}', values: 1x370}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[5h])', eval_time: 5h, exp_samples: []}
    alert_rule_test:
      - alertname: PitcrewQueuePaused
        eval_time: 365m
        exp_alerts:
          - exp_labels: {job: pitcrew, kind: repair, severity: info}
            exp_annotations:
              summary: The kind repair has been paused for six hours.
              description: "To end the pause: pitcrew jobs resume repair"

  - name: full disks raise their own alerts, and not the advice to add workers
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew"}', values: 1x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="repair", state="ready"}', values: 9x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="repair", state="running"}', values: 0x60}
      - {series: 'pitcrew_queue_longest_wait_seconds{job="pitcrew", kind="repair"}', values: 2000x60}
      - {series: 'pitcrew_queue_workers{job="pitcrew", kind="repair"}', values: 0x60}
      - {series: 'pitcrew_workers_obstructed{job="pitcrew"}', values: 1x60}
      - {series: 'pitcrew_queue_paused{job="pitcrew", kind="repair"}', values: 0x60}
      - {series: 'kubelet_volume_stats_available_bytes{persistentvolumeclaim="data-pitcrew-worker-0"}', values: 200000000x60}
    promql_expr_test:
      - expr: count by (alertname, kind, cause) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="PitcrewNoWorker", kind="repair"}', value: 1}
          - {labels: '{alertname="PitcrewWorkerDiskFull"}', value: 1}
          - {labels: '{alertname="PitcrewVolumeNearlyFull"}', value: 1}

  - name: workers whose slots another kind fills are not taken for full disks
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew"}', values: 1x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="check", state="ready"}', values: 9x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="check", state="running"}', values: 0x60}
      - {series: 'pitcrew_queue_longest_wait_seconds{job="pitcrew", kind="check"}', values: 900x60}
      - {series: 'pitcrew_queue_workers{job="pitcrew", kind="check"}', values: 1x60}
      - {series: 'pitcrew_queue_paused{job="pitcrew", kind="check"}', values: 0x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="repair", state="ready"}', values: 9x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="repair", state="running"}', values: 4x60}
      - {series: 'pitcrew_queue_longest_wait_seconds{job="pitcrew", kind="repair"}', values: 900x60}
      - {series: 'pitcrew_queue_workers{job="pitcrew", kind="repair"}', values: 1x60}
      - {series: 'pitcrew_queue_paused{job="pitcrew", kind="repair"}', values: 0x60}
      - {series: 'kubelet_volume_stats_available_bytes{persistentvolumeclaim="data-pitcrew-worker-0"}', values: 9000000000x60}
      - {series: 'kubelet_volume_stats_available_bytes{persistentvolumeclaim="data-postgres-0"}', values: 0x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: ordinary skips, waits and unproven fixes are quiet
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew"}', values: 1x780}
      - {series: 'pitcrew_outcomes_total{job="pitcrew", kind="repair", outcome="skipped"}', values: 0+7x780}
      - {series: 'pitcrew_outcomes_total{job="pitcrew", kind="repair", outcome="published"}', values: 0+3x780}
      - {series: 'pitcrew_repairs_skipped_total{job="pitcrew", cause="no_policy"}', values: 0+6x780}
      - {series: 'pitcrew_repairs_skipped_total{job="pitcrew", cause="cannot_run"}', values: 0+1x780}
      - {series: 'pitcrew_fixes_total{job="pitcrew", proven="true"}', values: 0+2x780}
      - {series: 'pitcrew_fixes_total{job="pitcrew", proven="false"}', values: 0+1x780}
      - {series: 'pitcrew_reproductions_total{job="pitcrew", reproduced="true"}', values: 0+2x780}
      - {series: 'pitcrew_reproductions_total{job="pitcrew", reproduced="false"}', values: 0+2x780}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="repair", state="scheduled"}', values: 8x780}
      - {series: 'pitcrew_repositories_with_problems{job="pitcrew"}', values: 40x700 42x80}
      - {series: 'pitcrew_alerts_skipped_total{job="pitcrew", cause="level"}', values: 0+9x780}
      - {series: 'pitcrew_alerts_skipped_total{job="pitcrew", cause="sender"}', values: 0x10 2x770}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[13h])', eval_time: 13h, exp_samples: []}

  - name: a few bad repairs in a quiet fleet raise nothing, and a spent budget explains those that wait
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew"}', values: 1x60}
      - {series: 'pitcrew_outcomes_total{job="pitcrew", kind="repair", outcome="skipped"}', values: 0x10 3x50}
      - {series: 'pitcrew_repairs_skipped_total{job="pitcrew", cause="invalid_policy"}', values: 0x10 3x50}
      - {series: 'pitcrew_fixes_total{job="pitcrew", proven="true"}', values: 0x60}
      - {series: 'pitcrew_fixes_total{job="pitcrew", proven="false"}', values: 0x10 3x50}
      - {series: 'pitcrew_reproductions_total{job="pitcrew", reproduced="true"}', values: 0x60}
      - {series: 'pitcrew_reproductions_total{job="pitcrew", reproduced="false"}', values: 0x10 3x50}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="repair", state="scheduled"}', values: 8x60}
      - {series: 'pitcrew_spent_today_usd{job="pitcrew"}', values: 50x60}
      - {series: 'pitcrew_daily_budget_usd{job="pitcrew"}', values: 50x60}
    promql_expr_test:
      - expr: count by (alertname, kind, cause) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="PitcrewBudgetNearlySpent"}', value: 1}

  - name: failing downloads put repairs off, and then their failures do not show
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew"}', values: 1x120}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="repair", state="scheduled"}', values: 6x35 0x85}
      - {series: 'pitcrew_reproductions_total{job="pitcrew", reproduced="true"}', values: 0x120}
      - {series: 'pitcrew_reproductions_total{job="pitcrew", reproduced="false"}', values: 0x35 1+1x85}
      - {series: 'pitcrew_fixes_total{job="pitcrew", proven="true"}', values: 0x120}
      - {series: 'pitcrew_fixes_total{job="pitcrew", proven="false"}', values: 0x35 1+1x85}
    promql_expr_test:
      - expr: count by (alertname, kind, cause) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="PitcrewRepairsPutOff"}', value: 1}
      - expr: count by (alertname, kind, cause) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="PitcrewFailuresNotReproduced"}', value: 1}
          - {labels: '{alertname="PitcrewFixesUnproven"}', value: 1}

  - name: each skip that has a cure names it
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew"}', values: 1x780}
      - {series: 'pitcrew_outcomes_total{job="pitcrew", kind="repair", outcome="skipped"}', values: 0+3x780}
      - {series: 'pitcrew_repairs_skipped_total{job="pitcrew", cause="invalid_policy"}', values: 0+1x780}
      - {series: 'pitcrew_repairs_skipped_total{job="pitcrew", cause="cannot_run"}', values: 0+1x780}
      - {series: 'pitcrew_repairs_skipped_total{job="pitcrew", cause="budget"}', values: 0+1x780}
      - {series: 'pitcrew_repositories_with_problems{job="pitcrew"}', values: 40x700 43x80}
      - {series: 'pitcrew_alerts_skipped_total{job="pitcrew", cause="sender"}', values: 0+1x780}
    promql_expr_test:
      - expr: count by (alertname, kind, cause) (ALERTS{alertstate="firing"})
        eval_time: 13h
        exp_samples:
          - {labels: '{alertname="PitcrewRepairsSkipped", cause="invalid_policy"}', value: 1}
          - {labels: '{alertname="PitcrewRepairsSkipped", cause="cannot_run"}', value: 1}
          - {labels: '{alertname="PitcrewRepairsSkipped", cause="budget"}', value: 1}
          - {labels: '{alertname="PitcrewRepositoriesWithProblems"}', value: 1}
          - {labels: '{alertname="PitcrewSendersRefused"}', value: 1}
    alert_rule_test:
      - alertname: PitcrewRepairsSkipped
        eval_time: 13h
        exp_alerts:
          - exp_labels: {job: pitcrew, cause: invalid_policy, severity: warning}
            exp_annotations:
              summary: Over a quarter of the repairs in six hours were skipped with the cause invalid_policy.
              description: >-
                Mend the policy on the default branch. pitcrew policy check names the line. ops.skips names the repositories.
          - exp_labels: {job: pitcrew, cause: cannot_run, severity: warning}
            exp_annotations:
              summary: Over a quarter of the repairs in six hours were skipped with the cause cannot_run.
              description: >-
                pitcrew repos check names what the sandbox lacks, such as a toolchain. ops.skips names the repositories.
          - exp_labels: {job: pitcrew, cause: budget, severity: warning}
            exp_annotations:
              summary: Over a quarter of the repairs in six hours were skipped with the cause budget.
              description: >-
                Raise PITCREW_DAILY_BUDGET_USD or PITCREW_REPO_DAILY_BUDGET_USD. ops.skips names the repositories.

  - name: a thread that has scheduled its next edit is quiet, and so is a short rate limit
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew"}', values: 1x120}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="thread", state="scheduled"}', values: 0x29 1x90}
      - {series: 'pitcrew_jobs_finished_total{job="pitcrew", kind="thread", state="done"}', values: 0x30 1x89}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="note", state="scheduled"}', values: 0x29 3x8 0x81}
      - {series: 'pitcrew_jobs_finished_total{job="pitcrew", kind="note", state="done"}', values: 0x38 3x81}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: []}

  - name: an outage of Slack is told until a message gets through
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew"}', values: 1x240}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="thread", state="scheduled"}', values: 1x29 2x170 1x39}
      - {series: 'pitcrew_jobs_finished_total{job="pitcrew", kind="thread", state="done"}', values: 0x200 1x39}
    promql_expr_test:
      - expr: count by (alertname, kind, cause) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="PitcrewDeliveriesPutOff", kind="thread"}', value: 1}
      - expr: count by (alertname, kind, cause) (ALERTS{alertstate="firing"})
        eval_time: 3h
        exp_samples:
          - {labels: '{alertname="PitcrewDeliveriesPutOff", kind="thread"}', value: 1}
      - expr: count by (alertname, kind, cause) (ALERTS{alertstate="firing"})
        eval_time: 4h
        exp_samples: []

  - name: late and dead deliveries raise their own alerts, and not the general ones
    interval: 1m
    input_series:
      - {series: 'up{job="pitcrew"}', values: 1x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="incident", state="ready"}', values: 3x60}
      - {series: 'pitcrew_queue_longest_wait_seconds{job="pitcrew", kind="incident"}', values: 2000x60}
      - {series: 'pitcrew_queue_workers{job="pitcrew", kind="incident"}', values: 1x60}
      - {series: 'pitcrew_queue_paused{job="pitcrew", kind="incident"}', values: 0x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="thread", state="dead"}', values: 1x60}
      - {series: 'pitcrew_queue_jobs{job="pitcrew", kind="note", state="dead"}', values: 1x60}
    promql_expr_test:
      - expr: count by (alertname, kind, cause) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="PitcrewDeliveriesLate", kind="incident"}', value: 1}
          - {labels: '{alertname="PitcrewDeliveriesDead", kind="thread"}', value: 1}
          - {labels: '{alertname="PitcrewDeliveriesDead", kind="note"}', value: 1}
    alert_rule_test:
      - alertname: PitcrewDeliveriesDead
        eval_time: 1h
        exp_alerts:
          - exp_labels: {job: pitcrew, kind: thread, severity: warning}
            exp_annotations:
              summary: Messages of Slack or PagerDuty (thread) were given up.
              description: >-
                Check PITCREW_SLACK_BOT_TOKEN, and that the app is in the channel. See each error with pitcrew jobs --state dead, then retry or cancel each.
          - exp_labels: {job: pitcrew, kind: note, severity: warning}
            exp_annotations:
              summary: Messages of Slack or PagerDuty (note) were given up.
              description: >-
                Check PITCREW_PAGERDUTY_TOKEN and PITCREW_PAGERDUTY_FROM. See each error with pitcrew jobs --state dead, then retry or cancel each.
