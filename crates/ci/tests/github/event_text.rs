//! Branch names and commit messages stay text, wherever a script puts them.

use crate::harness::{Repository, indented};

const HOSTILE: &[&str] = &[
    "$(echo RAN)",
    "`echo RAN`",
    "a;echo RAN",
    "a\";echo RAN;\"",
    "a';echo RAN;'",
    "two  words *",
    "back\\slash\\",
    "a\nEOF\necho RAN\nPITCREW_END_OF_TEXT\necho RAN",
    "${{ github.sha }} $HOME {0} é",
];

fn with_text(steps: &str, text: &str) -> Repository {
    let mut repository = Repository::with_steps(steps);
    repository.trigger.branch = text.to_owned();
    repository.trigger.commit_message = text.to_owned();
    repository
}

fn script(lines: &str) -> String {
    format!("- run: |\n{}", indented(&lines.replace('@', "${{ github.ref_name }}"), 4))
}

#[test]
fn event_text_stays_text_in_every_position() {
    for (lines, expected) in [
        ("printf '<%s>' @ x@y", "<@><x@y>"),
        (r#"printf '<%s>' "it's @" 'a "@"' $'\'@\t'"#, "<it's @><a \"@\"><'@\t>"),
        (r#"printf '<%s>' "$(printf %s '@' @)""#, "<@@>"),
        ("# it's @\nprintf '<%s>' $((1 << 2)) @", "<4><@>"),
        ("cat <<EOF\nit's @\nEOF\nprintf %s @", "it's @\n@"),
        ("cat <<'EOF' | cat\n$HOME `a` \\ @\nEOF\nprintf %s '@'", "$HOME `a` \\ @\n@"),
        ("a=$(cat <<\"EOF\"\n@.\nEOF\n)\ncat <<< \"$a @\"", "@. @\n"),
    ] {
        for text in HOSTILE {
            assert_eq!(with_text(&script(lines), text).run(), expected.replace('@', text), "{lines}");
        }
    }
}

#[test]
fn event_text_stays_text_through_variables_functions_inputs_and_outputs() {
    let steps = r#"
- env: {NAME: "${{ github.event.head_commit.message }}"}
  run: ${{ format('printf "<%s>" {0}', env.NAME) }}
- {uses: ./show, with: {text: "${{ fromJSON(toJSON(github.event)).head_commit.message }}"}}
- {id: pass, run: 'printf "name<<END\n%s\nEND\n" "$GITHUB_REF_NAME" >> "$GITHUB_OUTPUT"'}
- run: printf '<%s>' ${{ steps.pass.outputs.name }}"#;
    let action = "runs:\n  using: composite\n  steps:\n    - run: printf '<%s>' ${{ inputs.text }}";
    for text in HOSTILE {
        assert_eq!(
            with_text(steps, text).with("show/action.yml", action).run(),
            format!("<{text}>").repeat(3)
        );
    }
}

#[test]
fn a_step_that_would_run_event_text_as_code_is_left_out() {
    let python = "- {shell: python, run: 'print(\"${{ github.ref }}\")'}".to_owned();
    let interpreted =
        ["eval echo @", "bash -ec 'echo @'", "python3 - <<EOF\n'@'\nEOF", "echo @ | sh", "echo $((@))"];
    for step in interpreted.map(script).into_iter().chain([python]) {
        let outline = with_text(&format!("- run: make\n{step}"), "$(echo RAN)").outline();
        assert_eq!(outline[1], "(it would run text from the event as code)", "{step}");
    }
}

#[test]
fn a_plain_branch_name_is_written_out() {
    assert_eq!(with_text(&script("eval echo @"), "fix/cart-2").outline(), ["eval echo fix/cart-2"]);
}
