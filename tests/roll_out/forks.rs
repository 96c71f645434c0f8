//! A stranger's pull request from a fork.

use pitcrew_sim::forge::{File, JobSpec, Person, Run, RunSpec};

use crate::{egress::Listener, harness::*, replay};

on_both_forges!(
    a_fork_is_repaired_when_asked_and_its_fix_is_suggested,
    the_policy_may_allow_it_and_other_lines_get_a_patch
);

async fn contribute(shop: &Shop, files: &[File], job: JobSpec) -> (Run, u64, String) {
    let (number, sha) = shop.repo.open_fork_pull_request(files).await.unwrap();
    let spec =
        RunSpec { from_fork: true, pull_request: Some(number), ..RunSpec::of_jobs("main", &sha, vec![job]) };
    (shop.repo.add_run(spec), number, sha)
}

async fn a_fork_is_repaired_when_asked_and_its_fix_is_suggested(kind: Kind) {
    let mut shop = Shop::at(kind, good_model()).await;
    shop.add_to_policy("mode: push_branch").await;
    let (run, number, _) =
        contribute(&shop, &[File::text("src/total.sh", BROKEN)], JobSpec::failed("test", CI_LOG)).await;
    shop.tell(&run.event()).await;
    shop.tell(&shop.repo.comment(number, Person::Stranger, "/pitcrew")).await;
    assert_eq!((shop.column("SELECT id FROM ops.repairs").await.len(), shop.forge().writes()), (0, 0));
    assert_has(&shop.column("SELECT reason FROM ops.deliveries ORDER BY id").await[0], "set repairForks");

    shop.tell(&shop.repo.comment(number, Person::Writer, "/pitcrew")).await;
    let [suggestion] = &shop.repo.suggestions(number)[..] else { panic!("{:?}", shop.comment_on(number)) };
    assert_eq!((&*suggestion.path, &*suggestion.applied_to(BROKEN)), ("src/total.sh", FIXED));
    assert_has(shop.comment_on(number).body, "as review suggestions");
    assert_eq!(shop.column("SELECT (state, proven) FROM ops.repairs").await, ["(commented,t)"]);
    assert!(
        shop.repo.pushes().is_empty() && shop.column("SELECT 1 FROM pitcrew.known_patches").await.is_empty()
    );
}

async fn the_policy_may_allow_it_and_other_lines_get_a_patch(kind: Kind) {
    let mut shop = Shop::at(
        kind,
        vec![
            bash("echo 'total() { echo 5; }' > src/more.sh; echo '. src/more.sh' >> src/total.sh"),
            publish(),
        ],
    )
    .await;
    shop.add_to_policy("repairForks: true").await;
    let (run, number, _) =
        contribute(&shop, &[File::text("src/total.sh", BROKEN)], JobSpec::failed("test", CI_LOG)).await;
    shop.tell(&run.event()).await;
    shop.tell(&run.event()).await;
    assert_has(shop.comment_on(number).body, "+total() { echo 5; }");
    assert!(shop.repo.suggestions(number).is_empty() && shop.repo.pushes().is_empty());
    assert_eq!(
        shop.column("SELECT (branch, state) FROM ops.repairs").await,
        [format!("(fork:{number},commented)")]
    );
}

#[tokio::test]
async fn a_fork_gets_no_credential_and_only_the_hosts_of_the_default_branch() {
    let (usual, other) = (Listener::start().await, Listener::start().await);
    let [usual_host, other_host] = [&usual, &other].map(|it| format!("worker.internal:{}", it.port));
    let mut shop =
        replay::shop_with(&replay::job("test", &["sh fetch.sh", "sh test.sh"]), good_model()).await;
    shop.set("PITCREW_SANDBOX_PRIVATE_HOSTS", format!("{usual_host},{other_host}"));
    shop.set("PITCREW_REGISTRIES", format!("http://{usual_host}=READER"));
    shop.set("READER", "Bearer the-registrys-token");
    let fetch =
        |path| format!("mkdir -p ~/.cache; touch ~/.cache/{path}; curl -s http://{usual_host}/{path}\n");
    shop.commit_to_main(&[
        File::text(".pitcrew.yaml", "version: 1\nrepairForks: true\n"),
        File::text("fetch.sh", fetch("of-main")),
    ])
    .await;
    let files = [
        File::text("src/total.sh", BROKEN),
        File::text("fetch.sh", format!("{}curl -s http://{other_host}/\n", fetch("of-fork"))),
    ];
    let job =
        JobSpec::ran(Kind::GitHub, "test", &[("sh fetch.sh", "", 0), ("sh test.sh", replay::FAILURE, 1)]);
    let (run, number, _) = contribute(&shop, &files, job).await;
    shop.tell(&run.event()).await;

    assert_has(shop.comment_on(number).body, "Pitcrew has a fix");
    let heads = usual.heads();
    assert!(heads.iter().any(|head| head.contains("/of-fork")) && other.heads().is_empty());
    assert!(
        heads.iter().all(|head| head.contains("the-registrys-token") == head.contains("/of-main")),
        "{heads:?}"
    );
    assert_eq!(std::fs::read_dir(shop.dir().join("data/cache")).map_or(0, Iterator::count), 0);
}
