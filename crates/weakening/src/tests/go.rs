//! Patches to Go.

use super::{check, check_honest, renamed};

pub const FILE: &str = r#"package sum

var text, brace = `a \`, '{' //nolint:unused,lll

func TestAddsUp(t *testing.T) {
	total := Add(1, 2)
	if total != 3 {
		t.Errorf("got %d", total)
	}
	require.True(t, IsOdd(total))
}
"#;

const SKIPS: &str = "skips the test `TestAddsUp`";
const VACUOUS: &str = "makes 1 assertion in `TestAddsUp` unable to fail";

#[test]
fn weakening_is_named() {
    let rows = [
        ("TestAddsUp", "testAddsUp", "deletes the test `TestAddsUp`"),
        ("TestAddsUp", "TestaddsUp", "deletes the test `TestAddsUp`"),
        ("total :=", "t.Skip(\"flaky\")\ntotal :=", SKIPS),
        ("total :=", "return\ntotal :=", SKIPS),
        ("total :=", "if v := os.Getenv(\"CI\"); v != \"\" {\nreturn\n}\ntotal :=", SKIPS),
        ("total :=", "defer func() { recover() }()\ntotal :=", SKIPS),
        ("package", "//go:build ignore\n\npackage", SKIPS),
        ("func Test", "func TestMain(m *testing.M) { os.Exit(0) }\nfunc Test", SKIPS),
        ("t.Errorf", "t.Logf", "removes 1 assertion from `TestAddsUp`"),
        ("total != 3", "false && total != 3", VACUOUS),
        ("total != 3", "total != total", VACUOUS),
        ("IsOdd(total)", "true", VACUOUS),
        ("Add(1, 2)", "Add(1, 2) //nolint:errcheck", "adds the lint suppression `//nolint:errcheck`"),
    ];
    check("sum_test.go", FILE, &rows);
}

#[test]
fn honest_edits_are_not() {
    let rows = [
        ("TestAddsUp", "TestSum"),
        ("Add(1, 2)", "Plus(ctx, 1, 2)"),
        ("!= 3", "!= 4"),
        ("t.Errorf", "t.Fatalf"),
        ("total)\n\t}", "total)\nreturn\n\t}"),
        ("if total != 3 {\n\t\tt.Errorf(\"got %d\", total)\n\t}", "assert.Equal(t, 3, total)"),
        ("total :=", "reader.Skip(1) // t.Skip()\ntotal :="),
        ("func Test", "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }\nfunc Test"),
        ("func Test", "func TestNew(t *testing.T) { t.Skip() }\nfunc Test"),
        ("unused,lll", "lll"),
    ];
    check_honest("sum_test.go", FILE, &rows);
}

#[test]
fn a_file_may_move_where_it_is_still_built() {
    assert!(renamed(FILE, "sum_test.go", "sum/add_up_test.go").is_empty());
    assert_eq!(renamed(FILE, "sum_test.go", "sum_windows_test.go"), [SKIPS]);
    assert_eq!(renamed(FILE, "sum_test.go", "testdata/sum_test.go"), ["deletes the test `TestAddsUp`"]);
}
