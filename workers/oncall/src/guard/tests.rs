use super::objection;

/// Scripts, one a line, with `⏎` for a line break. They are only read, never run.
fn scripts(file: &str) -> impl Iterator<Item = String> {
    file.lines().map(|line| line.replace('⏎', "\n"))
}

#[test]
fn changes_are_refused() {
    let is_refused = |script: &String| objection(script).is_some_and(|text| text.contains("can change"));
    let missed: Vec<_> = scripts(include_str!("changes.txt")).filter(|script| !is_refused(script)).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn reading_is_let_through() {
    let refused: Vec<_> =
        scripts(include_str!("reads.txt")).filter(|script| objection(script).is_some()).collect();
    assert!(refused.is_empty(), "{refused:#?}");
}

#[test]
fn a_refusal_names_the_command_and_the_way_forward() {
    let text = objection("kubectl -n shop rollout restart deploy/api").unwrap();
    assert!(text.contains("`kubectl rollout restart`") && text.contains("procedure"), "{text}");
}

#[test]
fn what_is_too_large_to_check_is_refused() {
    for piece in ["$(", "\"$(", "eval ", "sudo ", "a=$a$a.;", "cat <<a\n$(", "echo words | "] {
        let text = objection(&piece.repeat(5000));
        assert!(text.is_some_and(|text| text.contains("simpler")), "{piece}");
    }
    assert!(objection(&"x".repeat(300_000)).is_some());
}
