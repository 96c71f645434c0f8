//! A snapshot of a person's own folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pitcrew_forge::git::{LocalOrigin, Repository};

use crate::harness::*;

/// A clone on the branch `work`, a commit ahead of `main`, which has two commits and a tag on the first.
fn clone(scratch: &Scratch) -> PathBuf {
    let folder = scratch.folder();
    sh(
        &folder,
        "git init -q -b main upstream; cd upstream; git config uploadpack.allowFilter true
        mkdir src; echo 1 > src/code; echo .env > .gitignore; git add .; git commit -qm One; git tag -a v1 -m One
        echo 2 > src/code; git commit -qam Two
        cd ..; git clone -q upstream own; cd own; git switch -qc work; echo 3 > src/code; git commit -qam Three",
    );
    folder.join("own")
}

async fn snapshot(scratch: &Scratch, folder: &Path, private: &[&str], max_bytes: u64) -> Repository {
    let private: Vec<_> = private.iter().map(|path| folder.join(path)).collect();
    Repository::snapshot(scratch.folder(), folder, &private, max_bytes).await.unwrap()
}

/// The subjects of the commits that a checkout of the folder has, after any path that its git calls changed.
async fn log(scratch: &Scratch, folder: &Path, private: &[&str], max_bytes: u64) -> String {
    let repository = snapshot(scratch, folder, private, max_bytes).await;
    scratch
        .open(&repository, "work")
        .await
        .sh("git fetch; git status --porcelain; git log --format=%s | paste -sd,")
}

#[tokio::test]
async fn a_clean_folder_is_its_head_with_its_history_tags_and_origin() {
    let scratch = Scratch::new();
    let own = clone(&scratch);
    sh(
        &own,
        "git tag -a inner -m Inner; git tag -a outer -m Outer inner; git tag -d inner; git tag tree @^{tree}",
    );
    let repository = snapshot(&scratch, &own, &[], LIMIT).await;
    let questions = "git rev-parse HEAD origin/HEAD --is-shallow-repository; git describe @^; git show outer; git diff origin/main...; git fsck --no-dangling";
    let answers = sh(&own, questions);
    fs::remove_dir_all(&own).unwrap();
    assert_eq!(scratch.open(&repository, "work").await.sh(questions), answers);
}

#[tokio::test]
async fn what_is_uncommitted_is_a_child_of_the_head() {
    let scratch = Scratch::new();
    let own = clone(&scratch);
    sh(&own, "rm -r src; echo file > src; echo new > new; echo ignored > .env");
    let repository = snapshot(&scratch, &own, &[], LIMIT).await;
    assert_eq!(repository.paths().await.unwrap(), [".gitignore", "new", "src"]);
    assert_eq!(
        scratch.open(&repository, "work").await.sh("git rev-parse HEAD^"),
        sh(&own, "git rev-parse HEAD")
    );
}

#[tokio::test]
async fn nothing_in_the_folder_is_written_or_run() {
    let scratch = Scratch::new();
    let own = clone(&scratch);
    sh(
        &own,
        r#"git gc -q; echo '* filter=x' > .gitattributes; echo 4 > src/code
        for key in filter.x.clean filter.x.smudge core.fsmonitor uploadpack.packObjectsHook; do git config $key 'touch ran'; done
        for hook in post-index-change reference-transaction; do echo 'touch ran' > .git/hooks/$hook; done
        chmod +x .git/hooks/*; find . -exec touch -d @1 {} +"#,
    );
    let state = "find . -printf '%p %T@ %C@ %n\n'";
    let before = sh(&own, state);
    assert_eq!(log(&scratch, &own, &[], LIMIT).await, "The working tree,Three,Two,One");
    Repository::describe_folder(&own).await;
    assert_eq!(sh(&own, state), before);
}

#[tokio::test]
async fn a_private_file_cannot_be_read_through_git() {
    for (leak, history) in [
        ("true", "Three,Two,One"),
        ("git add -f .env; git reset -q", "Three,Two,One"),
        ("git stash -q --all; git stash apply -q; git gc -q", "Three,Two,One"),
        ("git add -f .env; git commit -qm Leak", "The working tree"),
        (
            "git add -f .env; git commit -qm Leak; git rm -q --cached .env; git commit -qm Hide",
            "The working tree",
        ),
        ("git add -f .env; git commit -qm Leak; git tag leak; git reset -q HEAD^", "The working tree"),
    ] {
        let scratch = Scratch::new();
        let own = clone(&scratch);
        sh(&own, &format!("echo canary > .env; {leak}"));
        assert_eq!(log(&scratch, &own, &[".env"], LIMIT).await, history, "{leak}");
        let repository = snapshot(&scratch, &own, &[".env"], LIMIT).await;
        let search = "git cat-file --batch-all-objects --batch | grep -ac canary || true";
        assert_eq!(scratch.open(&repository, "work").await.sh(search), "0", "{leak}");
    }
}

#[tokio::test]
async fn every_kind_of_clone_gives_what_history_it_has() {
    let scratch = Scratch::new();
    let own = clone(&scratch);
    let beside = own.parent().unwrap();
    for (make, history) in [
        ("git clone -q --no-local --depth=1 upstream it", "Two"),
        ("git clone -q --no-local --filter=blob:none upstream it", "Two,One"),
        ("git clone -q --no-local --filter=tree:0 upstream it", "Two,One"),
        ("git clone -q --shared upstream it", "Two,One"),
        ("git -C own worktree add -q --detach ../it", "Three,Two,One"),
        ("git init -q --object-format=sha256 it; cd it; touch a; git add a; git commit -qm Long", "Long"),
        ("git init -q it; touch it/a", "The working tree"),
        ("mkdir it; touch it/a", "The working tree"),
    ] {
        sh(beside, &format!("rm -rf it; {make}"));
        assert_eq!(log(&scratch, &beside.join("it"), &[], LIMIT).await, history, "{make}");
    }
    assert_eq!(log(&scratch, &own.join("src"), &[], LIMIT).await, "The working tree");
}

#[tokio::test]
async fn the_newest_history_is_kept_within_the_limit() {
    let scratch = Scratch::new();
    let own = clone(&scratch);
    fs::write(own.join("blob"), noise("old", 200_000)).unwrap();
    sh(
        &own,
        "git add .; git commit -qm Heavy; git rm -q blob; git commit -qm Light; git commit -q --allow-empty -m Last",
    );
    assert_eq!(log(&scratch, &own, &[], 100_000).await, "Last,Light");
}

#[tokio::test]
async fn submodules_and_lfs_files_are_as_the_folder_has_them() {
    let scratch = Scratch::new();
    let own = clone(&scratch);
    sh(
        &own,
        r"git submodule -q add ../upstream lib; git submodule -q add ../upstream unused
        echo '*.bin filter=lfs' > .gitattributes; oid=$(printf content | sha256sum | cut -c-64)
        printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 7\n' $oid | tee a.bin > b.bin
        git add .; git commit -qm Link; git submodule -q deinit -f unused; printf content > a.bin",
    );
    let repository = snapshot(&scratch, &own, &[], LIMIT).await;
    assert_eq!(**repository.base(), sh(&own, "git rev-parse HEAD"));
    let room = scratch.open(&repository, "work").await;
    assert_eq!(
        room.sh("git submodule -q update --init lib; git status --porcelain; cat lib/src/code a.bin"),
        "2\ncontent"
    );
    assert_eq!(room.unfetched().await, ["unused"]);

    sh(&own, "echo edited > lib/src/code");
    let repository = snapshot(&scratch, &own, &[], LIMIT).await;
    assert_eq!(
        scratch.open(&repository, "work").await.sh("git status --porcelain; cat lib/src/code"),
        "edited"
    );
}

#[tokio::test]
async fn a_folder_is_described_without_its_credentials() {
    let scratch = Scratch::new();
    let own = clone(&scratch);
    for (written, shown) in [
        ("https://user:word@example.com/acme/shop.git", "https://example.com/acme/shop.git"),
        ("https://token@example.com/acme/shop?token=word", "https://example.com/acme/shop"),
        ("ssh://git:word@example.com/acme/shop", "ssh://git@example.com/acme/shop"),
        ("git@example.com:acme/shop.git", "git@example.com:acme/shop.git"),
    ] {
        sh(&own, &format!("git remote set-url origin '{written}'"));
        let [branch, default_branch, url] = ["work", "main", shown].map(|text| Some(text.to_owned()));
        assert_eq!(Repository::describe_folder(&own).await, LocalOrigin { branch, default_branch, url });
    }
    sh(&own, "git switch -q --detach; git remote remove origin");
    assert_eq!(Repository::describe_folder(&own).await, LocalOrigin::default());
    assert_eq!(Repository::describe_folder(&scratch.folder()).await, LocalOrigin::default());
}

#[tokio::test]
async fn a_credential_file_comes_only_as_it_was_committed() {
    let scratch = Scratch::new();
    let own = clone(&scratch);
    sh(
        &own,
        "echo committed > src/.npmrc; echo ignored >> .gitignore; git add .; git commit -qm Settings; mkdir new
        echo canary | tee src/.npmrc src/.pypirc new/.env.local new/ignored; touch new/a; git add src/.pypirc",
    );
    let read = "cat $(git ls-files '*rc') /dev/null; git cat-file --batch-all-objects --batch | grep -ac canary || true";
    for (folder, expected) in [("", "committed\n0"), ("src", "committed\n0"), ("new", "0")] {
        let repository = snapshot(&scratch, &own.join(folder), &[], LIMIT).await;
        assert_eq!(scratch.open(&repository, "work").await.sh(read), expected, "{folder}");
        assert_eq!(Repository::own_changes(&own.join(folder), &[]).await, None);
    }
}

#[tokio::test]
async fn a_patch_is_applied_in_the_form_that_the_attributes_give_each_file() {
    let scratch = Scratch::new();
    let own = clone(&scratch);
    sh(
        &own,
        r"printf '*.bat text eol=crlf\n*.rc text working-tree-encoding=UTF-16LE\n' > .gitattributes
        printf 'a\r\n' > a.bat; printf 'a\0\n\0' > a.rc; git add . 2>&1; git commit -qm Windows",
    );
    let repository = snapshot(&scratch, &own, &[], LIMIT).await;
    let room = scratch.open(&repository, "work").await;
    room.sh(r"printf 'b\r\n' >> a.bat; printf 'b\0\n\0' >> a.rc");
    repository.apply_to(&own, &room.freeze().await).await.unwrap();
    assert_eq!(fs::read(own.join("a.bat")).unwrap(), b"a\r\nb\r\n");
    assert_eq!(fs::read(own.join("a.rc")).unwrap(), b"a\0\n\0b\0\n\0");
}
