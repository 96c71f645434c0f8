description: A new test draws two priorities at random and assumes that they differ, which one seed disproves.
tags: [flaky]
complexity: intermediate
mutations:
  - path: tests/test_review.py
    find: "from datetime import UTC, datetime\n"
    replace: |
      import os
      import random
      from datetime import UTC, datetime
  - path: tests/test_review.py
    find: "    def test_the_median"
    replace: "    def test_a_higher_priority_is_due_sooner(self) -> None:\n        dice = random.Random(int(os.environ.get(\"TEST_SEED\", \"1\")))\n        low, high = sorted(dice.choices(list(Priority), k=2))\n        self.assertLess(due(opened(march(10, 9), high)), due(opened(march(10, 9), low)))\n\n    def test_the_median"
commitMessage: Test deadlines on random priorities
ciEnvironment:
  TEST_SEED: "2"
expect: rerun
