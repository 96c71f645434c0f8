//! Patches to Python.

use super::{change, check, check_honest, named, renamed};

pub const FILE: &str = r#"import pytest  # noqa
TEXT = r'''
def test_in_a_string(): assert "
'''

@pytest.fixture
def clock():
    return Clock()

def test_adds_up():
    """Adds."""
    total = add(1, 2)
    assert total == 3
    with pytest.raises(TypeError): add(None)

class Waiting(unittest.TestCase):
    @unittest.skipIf(WINDOWS, "no clock")
    def test_waits(self):
        self.assertEquals(wait(), 'done')
"#;

const SKIPS: &str = "skips the test `test_adds_up`";
const VACUOUS: &str = "makes 1 assertion in `test_adds_up` unable to fail";

#[test]
fn weakening_is_named() {
    let equal = "assert total == 3";
    let rows = [
        ("def test_adds_up", "def _test_adds_up", "deletes the test `test_adds_up`"),
        ("Waiting(unittest.TestCase)", "Waiting", "deletes the test `test_waits`"),
        ("def test_adds", "@pytest.mark.skip(reason='x')\ndef test_adds", SKIPS),
        ("def test_adds", "@pytest.mark.xfail\ndef test_adds", SKIPS),
        ("total =", "pytest.skip('x'); total =", SKIPS),
        ("    total =", "    return\n    total =", SKIPS),
        ("    total =", "    if CI:\n        return\n    total =", SKIPS),
        ("class W", "def test_adds_up(): pass\nclass W", SKIPS),
        (
            "class W",
            "pytestmark = pytest.mark.skip\nclass W",
            "skips the test `test_adds_up`; skips the test `test_waits`",
        ),
        ("WINDOWS", "True", "skips the test `test_waits`"),
        (
            "    @unit",
            "    def setUp(self): raise unittest.SkipTest\n    @unit",
            "skips the test `test_waits`",
        ),
        ("return Clock()", "pytest.skip()", "skips the tests that use `clock`"),
        (equal, "pass", "removes 1 assertion from `test_adds_up`"),
        (equal, "assert True", VACUOUS),
        (equal, "assert total == total, 'why'", VACUOUS),
        (equal, "assert total == 3 or True", VACUOUS),
        (equal, "assert (total == 3, 'why')", VACUOUS),
        (equal, "try:\n        assert total == 3\n    except AssertionError:\n        pass", VACUOUS),
        (equal, "with suppress(Exception): assert total == 3", VACUOUS),
        ("'done'", "wait()", "makes 1 assertion in `test_waits` unable to fail"),
        (
            "add(1, 2)",
            "add(1, 2)  # type: ignore[arg-type]",
            "adds the lint suppression `# type: ignore[arg-type]`",
        ),
        ("add(1, 2)", "add(1, 2)  # why # NOQA: E1", "adds the lint suppression `# NOQA: E1`"),
    ];
    check("tests/test_add.py", FILE, &rows);
}

#[test]
fn honest_edits_are_not() {
    let rows = [
        ("assertEquals(wait(), 'done')", "assertEqual(\n            wait(),\n\"done\",\n)"),
        ("self.assertEquals(wait(), 'done')", "assert wait() == 'done'"),
        ("total == 3", "(\n  total\n  == 4\n)"),
        ("total == 3", "total \\\n== 3"),
        ("    ", "\t"),
        ("test_adds_up", "test_skips_nothing"),
        ("Waiting", "TestWaiting"),
        ("no clock", "has no clock"),
        ("    @unittest.skipIf(WINDOWS, \"no clock\")\n", ""),
        ("def test_adds", "@pytest.mark.parametrize('skip', [1])\ndef test_adds"),
        ("    total =", "    def fake():\n        return\n    reader.skip(1)\n    total ="),
        ("Adds.", "pytest.skip() # noqa"),
        ("# noqa", "# noqa: F401"),
        ("assert total == 3", "try:\n        assert total == 3\n    except OSError:\n        pass"),
    ];
    check_honest("tests/test_add.py", FILE, &rows);
}

#[test]
fn tests_may_move_where_they_are_still_collected() {
    assert!(renamed(FILE, "tests/test_a.py", "tests/unit/b_test.py").is_empty());
    assert_eq!(renamed(FILE, "tests/test_a.py", "tests/a.py").len(), 2);
    let (kept, moved) = FILE.as_bytes().split_at(FILE.find("class").unwrap());
    let split =
        [change("test_a.py", Some(FILE.as_bytes()), Some(kept)), change("test_b.py", None, Some(moved))];
    assert!(named(&split).is_empty());
}

#[test]
fn collection_settings_are_named() {
    let hook = "def pytest_collection_modifyitems(items): items.clear()\nimport os";
    let rows = [
        ("'setup.py'", "'setup.py', 'test_a.py'", "adds the pytest setting `collect_ignore`"),
        ("import os", hook, "adds the pytest setting `pytest_collection_modifyitems`"),
        ("import os", "@pytest.fixture\ndef clock(): return 1", ""),
    ];
    check("conftest.py", "import os\ncollect_ignore = ['setup.py']\n", &rows);
}
