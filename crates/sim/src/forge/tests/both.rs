//! What holds in both dialects.

use super::*;

#[tokio::test]
async fn a_merge_squashes_only_the_named_commit_and_only_once() {
    for kind in Kind::ALL {
        let site = Site::start(kind).await;
        let (old, _) = (site.write("topic", "1").await, site.write("rival", "x").await);
        let (head, base) = (site.write("topic", "2").await, site.repo.head("main").await.unwrap());
        for branch in ["topic", "rival"] {
            site.repo.open_pull_request(branch, "main").await.unwrap();
        }
        let pulls = kind.pick("pulls", "merge_requests");
        let merge = async |number: u64, sha: Option<&str>| {
            let order = json!({"sha": sha, "merge_method": "squash", "squash": true});
            site.put(&format!("{pulls}/{number}/merge"), order).await.0
        };
        site.repo.protect("main");
        site.repo.set_merge_checks(1);
        assert_eq!([merge(1, Some(&head)).await, merge(1, Some(&old)).await], [405, 409]);
        let (first, second) = tokio::join!(merge(1, Some(&head)), merge(1, Some(&head)));
        assert_eq!((first.min(second), first.max(second)), (200, 405));

        let commit = site.repo.head("main").await.unwrap();
        let parents = site.repo.git(&["log", "-1", "--format=%P", &commit]).await.unwrap();
        assert_eq!(parents.trim_ascii(), base.as_bytes());
        assert_eq!(site.repo.read("main", "b").await.unwrap(), b"2");
        assert_eq!(
            site.repo.merges(),
            [Merge { pull_request: 1, head_sha: head.clone(), named_sha: Some(head), commit }]
        );
        assert_eq!(site.get(&format!("{pulls}/1")).await.1["state"], kind.pick("closed", "merged"));

        assert_eq!(merge(2, None).await, 405);
        let (field, conflict) =
            kind.pick(("mergeable_state", "dirty"), ("detailed_merge_status", "conflict"));
        assert_eq!(site.get(&format!("{pulls}/2")).await.1[field], conflict);
        assert_eq!(site.forge.writes(), 5);
    }
}

#[tokio::test]
async fn a_push_meets_the_repositorys_rules() {
    for kind in Kind::ALL {
        let site = Site::start(kind).await;
        let clone = tempfile::tempdir().unwrap();
        let dir = clone.path();
        git(dir, &["clone", &site.remote(&site.forge.personal_token()), "."]).await.unwrap();
        git(dir, &["commit", "--allow-empty", "-m", "Fix"]).await.unwrap();
        assert_eq!(site.forge.writes(), 0);
        let push = async |target: &str| git(dir, &["push", "origin", target]).await;

        site.repo.protect("main");
        let refusal = push("HEAD:main").await.unwrap_err();
        assert!(
            refusal.contains(kind.pick("(protected branch hook declined)", "to protected branches")),
            "{refusal}"
        );
        push("HEAD:refs/heads/fix").await.unwrap();
        site.repo.require_signed_commits();
        git(dir, &["commit", "--allow-empty", "-m", "More"]).await.unwrap();
        let refusal = push("HEAD:fix").await.unwrap_err();
        assert!(refusal.contains(kind.pick("verified signatures", "must be signed")), "{refusal}");
        push(":fix").await.unwrap();
        assert_eq!(site.repo.pushes().len(), 2);
    }
}

#[tokio::test]
async fn a_comparison_starts_where_the_branches_parted() {
    for kind in Kind::ALL {
        let site = Site::start(kind).await;
        let files = [
            File::symlink(".github/workflows/ci.yml", "elsewhere"),
            File::bytes("image", [0, 1]),
            File::deleted("src/a b.txt"),
            File::text("src/c.txt", "one\n"),
            File::text("z", "last\n"),
        ];
        let sha = site.repo.commit("topic", "Work", &files).await.unwrap();
        site.write("main", "later").await;
        let (path, list, name, patch) = kind.pick(
            (format!("compare/main...{sha}"), "files", "filename", "patch"),
            (format!("repository/compare?from=main&to={sha}"), "diffs", "new_path", "diff"),
        );
        let files = &site.get(&path).await.1[list];
        assert_eq!(column(files, name), json!([".github/workflows/ci.yml", "image", "src/c.txt", "z"]));
        assert_eq!(files[2][kind.pick("previous_filename", "old_path")], "src/a b.txt");
        assert_eq!(files[3][patch].as_str().unwrap().trim_end(), "@@ -0,0 +1 @@\n+last");
        let alone =
            site.get(&kind.pick(format!("commits/{sha}"), format!("repository/commits/{sha}/diff"))).await.1;
        assert_eq!(kind.pick(&alone["files"], &alone), files);
    }
}

#[tokio::test]
async fn only_its_author_edits_a_comment() {
    for kind in Kind::ALL {
        let site = Site::start(kind).await;
        site.write("topic", "1").await;
        site.repo.open_pull_request("topic", "main").await.unwrap();
        site.repo.comment(1, Person::Writer, "Theirs");
        site.post(kind.pick("issues/1/comments", "merge_requests/1/notes"), json!({"body": "Ours"})).await;
        for (comment, status) in site.repo.comments().iter().zip([403, 200]) {
            let (method, path) =
                kind.pick((Method::PATCH, "issues/comments"), (Method::PUT, "merge_requests/1/notes"));
            let edit =
                site.as_person(method, &format!("{path}/{}", comment.id)).json(&json!({"body": "Edited"}));
            assert_eq!(send(edit).await.0, status);
        }
        let versions: Vec<_> = site.repo.comments().iter().map(|it| it.versions.join(" ")).collect();
        assert_eq!(versions, ["Theirs", "Ours Edited"]);
    }
}
