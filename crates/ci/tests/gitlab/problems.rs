//! Definitions that cannot be read, and jobs that cannot be replayed.

use crate::harness::*;

fn first_problem(definition: &str) -> String {
    let listing = list(definition);
    let of_jobs = listing.jobs.iter().filter_map(|job| job.plan.as_ref().err());
    let problem = listing.problems.iter().chain(of_jobs).next().expect("a problem").to_string();
    problem.strip_prefix(".gitlab-ci.yml:").unwrap().to_owned()
}

#[test]
fn a_problem_names_its_line_and_cause() {
    for (definition, expected) in [
        ("", " the file is empty"),
        ("a:\n  script: [x\nb: 1", "the YAML is not valid"),
        ("- a", "1: the file must be a map of jobs and settings"),
        ("a: 1\n---\nb: 2", "3: only a `spec` header may stand before `---`"),
        ("\na: make", "2: the job `a` must be a map"),
        ("\na:\n  stage: test", "2: it has no `script`"),
        ("a:\n  script:\n    - echo x: y", "3: a line of `script` must be a text: quote it if it holds `: `"),
        ("a:\n  extends: b\nb:\n  extends: a", "2: `a` extends itself"),
        ("a:\n  extends: .gone", "2: `.gone` is not defined"),
        ("a:\n  script: !reference [a, script]", "2: `!reference` is in a cycle"),
        ("a:\n  script: x\n  needs: [b]\nb: { script: x, needs: [a] }", "3: its `needs` lead into a cycle"),
        ("a:\n  script: x\n  variables: { X: $Y, Y: $X }", "is in a cycle"),
        ("a:\n  script: x\n  stage: lint", "3: the stage `lint` is not in `stages`"),
        ("a:\n  script: x\n  parallel: 201", "3: `parallel` must give from 1 to 200 jobs"),
        ("a:\n  script: x\n  rules:\n    - if: $A =~ /(/", "4: `/(/` is not a valid regular expression"),
        ("\ninclude: .gitlab-ci.yml", "2: `.gitlab-ci.yml` includes itself"),
        ("\ninclude: ../gone.yml", "2: the included file `../gone.yml` does not exist"),
        ("include:\n  - carrier: pigeon", "2: this kind of `include` is not known"),
        (
            "spec:\n  inputs:\n    name:\n---\na: { script: x }",
            "3: the input `name` has no value and no default",
        ),
        ("a:\n  script: x\n  tags: [saas-$OS-medium]\n  variables: { OS: windows }", "3: it runs on Windows"),
        ("a:\n  script: x\n  tags: [macos14]", "3: it runs on macOS"),
        ("a:\n  script: x\n  environment: live", "3: it deploys to an environment"),
        ("a:\n  script: docker build .", "1: it needs Docker"),
    ] {
        let problem = first_problem(definition);
        assert!(problem.contains(expected), "{definition:?} gave {problem:?}");
    }
}

#[test]
fn a_problem_in_an_included_file_names_that_file() {
    let listing =
        list_files(&[(".gitlab-ci.yml", "include: b.yml"), ("b.yml", "\na: { extends: .x }")], &trigger());
    assert_eq!(listing.jobs[0].plan.as_ref().unwrap_err().to_string(), "b.yml:2: `.x` is not defined");
}

#[test]
fn what_grows_without_bound_is_refused() {
    let levels = |line: fn(usize) -> String| (1..9).map(line).collect::<String>();
    let aliases = levels(|n| format!(".a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(10)));
    let references = levels(|n| format!(".a{n}: [{}]\n", format!("!reference [.a{}], ", n - 1).repeat(10)));
    let variables = levels(|n| format!("  A{n}: {}\n", format!("$A{}", n - 1).repeat(10)));
    let jobs: String = (0..11).map(|n| format!("a{n}: {{ parallel: 200 }}\n")).collect();
    for (definition, expected) in [
        ("#".repeat(2 << 20), "the file is larger than"),
        (format!("a: {}{}", "[".repeat(100), "]".repeat(100)), "nested more than 64 levels"),
        (format!(".a0: &a0 x\n{aliases}"), "aliases expand to more than"),
        (format!(".a0: x\n{references}a: {{ script: !reference [.a8] }}"), "this value expands to more than"),
        (
            format!("a: {{ script: x }}\nvariables:\n  A0: x\n{variables}"),
            "its variables expand to more than",
        ),
        (format!("a: {{ script: x, rules: [if: '{}'] }}", "(".repeat(10_000)), "more than 500 parts"),
        (format!("a: {{ script: x, rules: [if: '{}'] }}", "(".repeat(500)), "ends too soon"),
        (jobs, "more than 2000 jobs"),
    ] {
        let problem = first_problem(&definition);
        assert!(problem.contains(expected), "{problem}");
    }
}
