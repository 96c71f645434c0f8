description: The backlog uses a function of Python 3.12, and the project also supports 3.11.
tags: [toolchain-version, single-file]
complexity: basic
mutations:
  - path: helpdesk/reports.py
    find: "import Iterable, Sequence\n"
    replace: "import Iterable, Sequence\nfrom itertools import batched\n"
  - path: helpdesk/reports.py
    find: |2
          for ticket in tickets:
              if ticket.active:
                  counts.update(ticket.tags or {"other"})
    replace: |2
          for page in batched(tickets, 500):
              counts.update(tag for it in page if it.active for tag in it.tags or {"other"})
commitMessage: Count the backlog a page at a time
expect: fix
expectedFiles: [helpdesk/reports.py]
