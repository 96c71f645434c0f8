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
