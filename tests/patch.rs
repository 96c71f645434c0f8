//! The patch arrives byte for byte, also when another worker has to rebuild it.

use pitcrew_forge::markdown;
use pitcrew_sim::{
    forge::File,
    model::{FakeModel, Turn},
};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::json;

use crate::harness::*;

const CHANGES: &str = r#"cd src
mv old-name new-name
rm doomed
chmod +x tool
ln -s total.sh link
rm was-link; echo file > was-link
rm was-file; mkdir was-file; echo inner > was-file/inner
rm -r was-dir; ln -s /etc was-dir
printf '\0\1\377' >> image.bin
printf 'one\r\nthree \r\nno end' > crlf.txt
echo odd > $'-a b\n"c"\t*é\xff'
: > empty
mkdir ../build; echo ignored > ../build/out"#;

#[tokio::test]
async fn every_kind_of_change_survives_a_resume() {
    let mut shop = Shop::new(vec![edit(), bash(CHANGES), bash("cat src/was-file/inner"), publish()]).await;
    shop.set("PITCREW_LEASE_SECONDS", "3");
    shop.commit_to_main(&[
        File::text("src/old-name", "a file that moves\n"),
        File::text("src/doomed", "x"),
        File::text("src/tool", "#!/bin/sh\n"),
        File::symlink("src/was-link", "tool"),
        File::text("src/was-file", "x"),
        File::text("src/was-dir/passwd", "x"),
        File::bytes("src/image.bin", b"\x89PNG\0"),
        File::text("src/crlf.txt", "one\r\ntwo\r\n"),
    ])
    .await;
    shop.only_receive().await;
    let (first, gate) = (shop.worker(1).await.unwrap(), shop.model.hold(2));
    let id = shop.start_repair().await;
    gate.reached().await;
    drop((first, gate));
    let _second = shop.worker(1).await.unwrap();
    let pull = shop.expect_pull_request(&shop.end_of(id).await).await;

    assert_has(
        shop.model_heard(3),
        "ignored files, files outside the repository and running processes are gone.]\n\nexit 0\ninner",
    );
    let listing =
        shop.repo.git(&["ls-tree", "-r", "--format=%(objectmode) %(path)", &pull.head, "src", "build"]).await;
    assert_eq!(
        String::from_utf8(listing.unwrap()).unwrap().lines().collect::<Vec<_>>(),
        [
            r#"100644 "src/-a b\n\"c\"\t*\303\251\377""#,
            "100644 src/crlf.txt",
            "100644 src/empty",
            "100644 src/image.bin",
            "120000 src/link",
            "100644 src/new-name",
            "100755 src/tool",
            "100644 src/total.sh",
            "120000 src/was-dir",
            "100644 src/was-file/inner",
            "100644 src/was-link",
        ]
    );
    for (path, bytes) in [
        ("image.bin", &b"\x89PNG\0\0\x01\xff"[..]),
        ("crlf.txt", b"one\r\nthree \r\nno end"),
        ("link", b"total.sh"),
    ] {
        assert_eq!(shop.repo.read(&pull.head, &format!("src/{path}")).await.unwrap(), bytes);
    }
}

#[tokio::test]
async fn what_builds_leave_behind_is_no_part_of_the_patch() {
    let mut shop = Shop::new(vec![bash("cat deps/lib && sh check.sh"), edit(), publish()]).await;
    let setup = "mkdir deps; echo installed > deps/lib; echo >> src/lock";
    let check = "date +%N > 'src/report [1].txt'; sh test.sh";
    shop.commit_to_main(&[File::text("src/lock", "v1"), File::text("check.sh", check)]).await;
    shop.set_policy(&format!("{}setupCommands: ['{setup}']", POLICY.replace("test.sh", "check.sh"))).await;
    let repair = shop.run_repair().await;

    let pull = shop.expect_pull_request(&repair).await;
    assert_has(shop.model_heard(1), "installed");
    assert_has(&pull.body, "src/lock` | ✅ exit 0 | ✅ exit 0 |");
    assert_eq!(
        shop.repo.git(&["diff", "--name-only", "feature", &pull.head]).await.unwrap(),
        b"src/total.sh\n"
    );
}

#[tokio::test]
async fn any_branch_name_works() {
    let mut shop = Shop::new(good_model()).await;
    let long = format!("{0}/{0}", "long".repeat(50));
    for branch in
        ["-rf", "a/b.c/d", "fix#1&x=%2F+y", "修复", "$(touch);`x`'\"|<b>", "@octo", "heads/main", &long]
    {
        let run = shop.break_branch(branch).await;
        assert_ended(&shop.repair_run(&run).await, "published", "opened");
        let pull = shop.repo.pull_requests().into_iter().max_by_key(|pull| pull.number).unwrap();
        assert_eq!(pull.base, branch);
        let (code, _) = code_and_text(&pull.body);
        assert!(code.contains(&branch.to_owned()) || branch == long, "{}", pull.body);
    }
}

#[tokio::test]
async fn a_file_that_git_would_renormalise_stays_out_of_the_patch() {
    let mut shop = Shop::new(vec![bash("touch run.bat"), edit(), publish()]).await;
    shop.commit_to_main(&[
        File::text("run.bat", "echo\r\n"),
        File::text(".gitattributes", "*.bat text eol=crlf\n"),
    ])
    .await;
    let repair = shop.run_repair().await;
    let pull = shop.expect_pull_request(&repair).await;
    assert_eq!(shop.repo.read(&pull.head, "run.bat").await.unwrap(), b"echo\r\n");
}

#[tokio::test]
async fn the_models_checks_build_first_and_leave_nothing_but_what_it_writes() {
    let snapshot = Turn::call("write_file", json!({"path": "src/snapshot", "content": "5"}));
    let mut shop =
        Shop::new(vec![edit(), Turn::call("run_repo_checks", json!({})), snapshot, publish()]).await;
    let check = "echo seen > src/snapshot; . ./built; [ $(total 2 3) = 5 ] && echo > src/coverage";
    shop.commit_to_main(&[File::text("check.sh", check)]).await;
    shop.set_policy(&format!(
        "{}setupCommands: [cp src/total.sh built]",
        POLICY.replace("test.sh", "check.sh")
    ))
    .await;
    let repair = shop.run_repair().await;

    let pull = shop.expect_pull_request(&repair).await;
    assert_has(shop.model_heard(2), "$ sh check.sh\nexit 0");
    assert_eq!(
        shop.repo.git(&["diff", "--name-only", "feature", &pull.head]).await.unwrap(),
        b"src/snapshot\nsrc/total.sh\n"
    );
}

/// The pieces of code in a Markdown text, and all the rest of what it shows.
fn code_and_text(body: &str) -> (Vec<String>, String) {
    let (mut code, mut text, mut block) = (Vec::new(), String::new(), None::<String>);
    for event in Parser::new_ext(body, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => block = Some(String::new()),
            Event::InlineHtml(tag) if &*tag == "<code>" => block = Some(String::new()),
            Event::End(TagEnd::CodeBlock) => code.extend(block.take()),
            Event::InlineHtml(tag) if &*tag == "</code>" => code.extend(block.take()),
            Event::Code(span) => code.push(span.to_string()),
            Event::Text(words) => *block.as_mut().unwrap_or(&mut text) += &words,
            Event::Start(Tag::Paragraph) => text.push('\n'),
            _ => text.push(' '),
        }
    }
    (code, text)
}

#[test]
fn a_markdown_parser_finds_code_exact_and_no_action_outside_it() {
    let pieces = [
        "@a", "#1", "fixes ", "/close", "`", "``", "```", "~~~", "\\", "|", ":-:", "\n", "\n\n", "    ", " ",
        "- ", "1. ", "> ", "*", "<b>", "x",
    ];
    let mut state = 7_u64;
    let mut pick = |count: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % count
    };
    for _ in 0..5000 {
        let given: String = (0..1 + pick(14)).map(|_| pieces[pick(pieces.len())]).collect();
        let row = format!("| a |\n| --- |\n| {} |", markdown::cell(&given));
        for rendered in [markdown::prose(&given), markdown::block(&given), markdown::code(&given), row] {
            let (code, text) = code_and_text(&format!("{rendered}\n\nend"));
            assert!(!text.contains("@a") && !text.contains("#1"), "{rendered:?}");
            assert!(code.concat().contains("/close") || !rendered.contains("\n/close"), "{rendered:?}");
            assert!(text.ends_with("\nend ") && !code.concat().contains('\u{200b}'), "{rendered:?}");
        }
        if !given.trim().is_empty() {
            assert_eq!(code_and_text(&markdown::code(&given)).0, [given.replace('\n', " ")]);
        }
    }
}

#[tokio::test]
async fn the_models_code_reaches_the_merge_request_exact_and_runs_nothing() {
    let log = "npm ERR! @scope/pkg #12\n/close";
    let summary = format!("Pin `@scope/pkg`.\n\n- ```\n  {}\n  ```", log.replace('\n', "\n  "));
    let mut shop =
        Shop::at(Kind::GitLab, vec![edit(), Turn::call("publish_fix", json!({"summary": summary}))]).await;
    let repair = shop.run_repair().await;
    let body = shop.expect_pull_request(&repair).await.body;
    assert_has(&body, &format!("Pin `@scope/pkg`.\n\n\n```text\n{log}\n```"));
    assert_eq!(shop.forge().quick_actions(), [""; 0]);
}

#[tokio::test]
async fn a_file_that_the_model_reads_and_writes_back_keeps_its_other_bytes() {
    let key = format!("ghp_{}", "x1Y2".repeat(9));
    let files = |word: &str| {
        let utf16 = format!("\u{feff}é\r\n{word}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
        [
            ("src/latin", [b"# caf\xe9\r\n", word.as_bytes(), b"\nno end"].concat()),
            ("src/wide", utf16),
            ("src/colour", format!("red='\x1b[31m'\n{word} {key}\n").into_bytes()),
            ("src/retyped", [b"# caf\xe9 \x1b[0m\r\n", word.as_bytes(), b"\r\n"].concat()),
        ]
    };
    let paths = files("").map(|(path, _)| path);
    let model = FakeModel::start(move |conversation| {
        let (turn, changed) = (conversation.turn, conversation.last_input.replace("wrong", "right"));
        match turn {
            0 | 2 | 4 => Turn::call("read_file", json!({"path": paths[turn / 2]})),
            1 | 3 | 5 => Turn::call("write_file", json!({"path": paths[turn / 2], "content": changed})),
            6 => bash("cat src/retyped"),
            7 => bash(&format!(
                "cat > src/retyped <<'END'\n{}END",
                changed.replace("exit 0\n", "").replace('\r', "")
            )),
            8 => edit(),
            _ => publish(),
        }
    });
    let mut shop = Shop::on(&POSTGRES, model.await.unwrap()).await;
    shop.commit_to_main(&files("wrong").map(|(path, bytes)| File::bytes(path, bytes))).await;
    let repair = shop.run_repair().await;

    let pull = shop.expect_pull_request(&repair).await;
    assert_has(shop.model_heard(5), "red='␛[31m'\n2\twrong [REDACTED]");
    for (path, bytes) in files("right") {
        assert_eq!(shop.repo.read(&pull.head, path).await.unwrap(), bytes, "{path}");
    }
}

#[tokio::test]
async fn tracked_code_reaches_the_model_as_it_is_and_secrets_do_not() {
    let code = "dsn = \"mysql://%s:%s@db\"\nClient(TOKEN=config.token, PASSWORD=db_password, x=1)\n\
                url = \"postgres://user:pass@localhost\"\n";
    let untracked = "echo PASSWORD=not_in_git postgres://app:a8Kq2LmZx9@db";
    let read = Turn::call("read_file", json!({"path": "src/db.py"}));
    let look = bash(&format!("grep -r -h -e dsn -e Client -e localhost src; {untracked}"));
    let mut shop = Shop::new(vec![look, read, edit(), publish()]).await;
    let run = {
        let files = [File::text("src/db.py", code), File::text("src/total.sh", BROKEN)];
        let sha = shop.repo.commit("feature", "Break", &files).await.unwrap();
        shop.repo.add_run(pitcrew_sim::forge::RunSpec::failed("feature", sha, CI_LOG))
    };
    shop.repair_run(&run).await;

    assert_has(&shop.model.requests()[0].conversation.first_message, &code.trim_end().replace('\n', "\n+"));
    assert_has(shop.model_heard(1), &format!("{code}PASSWORD=[REDACTED] postgres://app:[REDACTED]@db"));
    code.lines().for_each(|line| assert_has(shop.model_heard(2), line));
}

#[tokio::test]
async fn a_dummy_key_may_be_moved_copied_and_indented() {
    let key = |letter: &str| {
        let line = format!("{letter}1B2").repeat(16);
        format!("-----BEGIN {0}-----\n{line}\n{line}==\n-----END {0}-----\n", "PRIVATE KEY")
    };
    let changes = "cd src; mv moved.pem new.pem; (echo 'key: |'; sed 's/^/  /' copied.pem) > copy.yaml
        sed -i 's/^/    /' indented.pem; echo \"key = '$(cat token)'\" > use.py; mv note other-note";
    let mut shop = Shop::new(vec![edit(), bash(changes), publish()]).await;
    shop.commit_to_main(&[
        File::text("src/moved.pem", key("a")),
        File::text("src/copied.pem", key("b")),
        File::text("src/indented.pem", key("c")),
        File::text("src/token", format!("ghp_{}", "x1Y2".repeat(9))),
        File::text("src/note", "prints [REDACTED]\n"),
    ])
    .await;
    let repair = shop.run_repair().await;
    shop.expect_pull_request(&repair).await;
}

#[tokio::test]
async fn a_file_is_stored_as_git_add_would_store_it_or_refused() {
    let attributes = "*.bin filter=lfs\n*.bat text eol=crlf\n*.c ident\n\
                      *.rc text working-tree-encoding=UTF-16LE-BOM eol=crlf\n";
    let refused = r"cd src; echo raw > new.bin; mkdir vault; echo 'a filter=crypt' > vault/.gitattributes
        echo plain > vault/a; printf 'caf\357\277\275\n' > latin";
    let stored = r"cd src; rm -r new.bin vault; git checkout -q latin; printf 'a\r\n' > new.bat
        echo '$Id: 12 $' > new.c; echo more >> old.c; printf '\377\376a\0\r\0\n\0' > new.rc";
    let change =
        Turn::call("edit_file", json!({"path": "src/old.rc", "old_string": "é", "new_string": "é\nè"}));
    let mut shop = Shop::new(vec![edit(), bash(refused), publish(), bash(stored), change, publish()]).await;
    shop.commit_to_main(&[
        File::text(".gitattributes", attributes),
        File::text("src/old.rc", "é\n"),
        File::text("src/old.c", "$Id$\n"),
        File::bytes("src/latin", b"caf\xe9\n"),
    ])
    .await;
    let repair = shop.run_repair().await;

    for cause in
        ["src/new.bin belongs in Git LFS", "src/vault/a has the filter crypt", "src/latin would have U+FFFD"]
    {
        assert_has(shop.model_heard(3), cause);
    }
    let pull = shop.expect_pull_request(&repair).await;
    for (path, text) in [
        ("new.bat", "a\n"),
        ("new.c", "$Id$\n"),
        ("old.c", "$Id$\nmore\n"),
        ("new.rc", "a\n"),
        ("old.rc", "é\nè\n"),
    ] {
        assert_eq!(
            shop.repo.read(&pull.head, &format!("src/{path}")).await.unwrap(),
            text.as_bytes(),
            "{path}"
        );
    }
}
