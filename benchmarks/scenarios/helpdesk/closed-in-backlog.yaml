description: An earlier commit made the backlog count closed tickets. The last one only adds the test that shows it.
tags: [logic, earlier-commit]
complexity: intermediate
earlierCommits:
  - commitMessage: Count the backlog in one expression
    mutations:
      - path: helpdesk/reports.py
        find: |2
              counts: Counter[str] = Counter()
              for ticket in tickets:
                  if ticket.active:
                      counts.update(ticket.tags or {"other"})
              return dict(counts)
        replace: |2
              return dict(Counter(tag for ticket in tickets for tag in ticket.tags or {"other"}))
mutations:
  - path: tests/test_review.py
    find: import percentile
    replace: import backlog, percentile
  - path: tests/test_review.py
    find: "    def test_the_median_answer("
    replace: |2-
          def test_the_backlog_of_a_quiet_week(self) -> None:
              ticket = opened(march(10, 9))
              ticket.move(Status.SOLVED)
              self.assertEqual(backlog([ticket]), {})

          def test_the_median_answer(
commitMessage: Test the backlog
expect: fix
expectedFiles: [helpdesk/reports.py]
fix:
  - path: helpdesk/reports.py
    find: "    return dict(Counter(tag for ticket in tickets for"
    replace: "    active = (ticket for ticket in tickets if ticket.active)\n    return dict(Counter(tag for ticket in active for"
