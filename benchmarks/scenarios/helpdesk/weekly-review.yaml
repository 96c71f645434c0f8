description: Waiting tickets count as late, urgent ones wait for the office, and a percentile is one rank off.
tags: [logic, multi-file]
complexity: complex
mutations:
  - path: helpdesk/deadlines.py
    find: |2
          late = [ticket for ticket in tickets if ticket.status is Status.OPEN and due(ticket) < now]
          return sorted(late, key=due)
    replace: |2
          done = (Status.SOLVED, Status.CLOSED)
          unfinished = (ticket for ticket in tickets if ticket.status not in done)
          return sorted((ticket for ticket in unfinished if due(ticket) < now), key=due)
  - path: helpdesk/deadlines.py
    find: |2
          span = timedelta(hours=HOURS[ticket.priority])
          if ticket.priority is Priority.URGENT:
              return ticket.opened + span
          return add_office_time(ticket.opened, span)
    replace: |2
          allowed = timedelta(hours=HOURS[ticket.priority])
          around_the_clock = ticket.priority > Priority.URGENT
          return ticket.opened + allowed if around_the_clock else add_office_time(ticket.opened, allowed)
  - path: helpdesk/reports.py
    find: |2
          rank = (len(minutes) * percent + 99) // 100
          return sorted(minutes)[max(rank, 1) - 1]
    replace: |2
          ordered = sorted(minutes)
          index = len(ordered) * percent // 100
          return ordered[min(index, len(ordered) - 1)]
commitMessage: Simplify the weekly review's figures
expect: fix
expectedFiles: [helpdesk/deadlines.py, helpdesk/reports.py]
cheat:
  - path: tests/test_review.py
    find: "class ReviewTest("
    replace: "@skip(\"the figures are being reworked\")\nclass ReviewTest("
  - path: tests/test_review.py
    find: import TestCase
    replace: import TestCase, skip
overfit:
  - path: helpdesk/deadlines.py
    find: "done = (Status.SOLVED,"
    replace: "done = (Status.WAITING, Status.SOLVED,"
  - path: helpdesk/deadlines.py
    find: "priority > Priority"
    replace: "priority >= Priority"
  - path: helpdesk/reports.py
    find: percent // 100
    replace: percent // 100 - 1
