description: Debugging left unused and unsorted imports behind.
tags: [lint, multi-file]
complexity: basic
mutations:
  - path: helpdesk/mail.py
    find: "import re\n"
    replace: |
      import re
      import logging
  - path: helpdesk/desk.py
    find: "from datetime import datetime\n"
    replace: |
      from pprint import pprint
      from datetime import datetime, timedelta
commitMessage: Remove the debugging output
expect: fix
rung: tool_fixer
expectedFiles: [helpdesk/desk.py, helpdesk/mail.py]
