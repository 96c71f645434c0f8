//! The commands, as a person types them.

use std::{fs, os::unix::fs::MetadataExt};

use serde_json::Value;

use crate::harness::*;

#[tokio::test]
async fn init_writes_a_policy_that_check_understands() {
    let shop = Shop::new(good_model()).await;
    assert_has(shop.cli(&["policy", "check", ".pitcrew.yaml"]).await.1, "pitcrew init");
    assert_has(shop.cli(&["init"]).await.1, ".pitcrew.yaml");
    assert_has(shop.cli(&["init"]).await.1, "--force");

    assert_has(shop.cli(&["policy", "check", ".pitcrew.yaml"]).await.1, "a replay of the job that failed");
    let policy: Value = serde_json::from_str(&shop.cli(&["policy", "check", "--json"]).await.1).unwrap();
    assert_eq!((&policy["mode"], &policy["fixBranchPrefix"]), (&"pr_mr".into(), &"pitcrew/fix".into()));

    fs::write(shop.dir().join("typo.yaml"), POLICY.replace("verificationCommands", "verificationComands"))
        .unwrap();
    let (succeeded, said) = shop.cli(&["policy", "check", "typo.yaml"]).await;
    assert!(!succeeded);
    assert_has(&said, "typo.yaml:4:");
    assert_has(said.to_lowercase(), "did you mean `verificationcommands`");
}

#[tokio::test]
async fn jobs_and_inspect_show_a_repair() {
    let mut shop = Shop::new(good_model()).await;
    shop.use_empty_database(&POSTGRES).await.unwrap();
    assert_has(shop.cli(&["jobs"]).await.1, "Run `pitcrew migrate`");
    assert_has(shop.cli(&["migrate"]).await.1, "from version 0");
    assert_has(shop.cli(&["migrate"]).await.1, "up to date");
    let id = shop.run_repair().await.id.to_string();

    assert_has(shop.cli(&["jobs"]).await.1, "acme/shop@feature  published: opened");
    let listed: Value =
        serde_json::from_str(&shop.cli(&["jobs", "list", "--kind", "repair", "--json"]).await.1).unwrap();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["state"]), (1, &"done".into()));
    let shown = shop.cli(&["inspect", &id]).await.1;
    ["turn 1.1 edit_file", "1200 in, 50 out, $0.0038", "/pull/1"]
        .iter()
        .for_each(|part| assert_has(&shown, part));
    let inspected: Value = serde_json::from_str(&shop.cli(&["inspect", &id, "--json"]).await.1).unwrap();
    assert_eq!(inspected["repair"]["proven"], true);

    assert_eq!(
        shop.cli(&["inspect", "999"]).await,
        (false, "error: there is no job or repair 999. `pitcrew jobs` lists them\n".into())
    );
    assert_has(shop.cli(&["jobs", "retry", &id]).await.1, "is done, and only a dead");
}

#[tokio::test]
async fn settings_come_from_the_environment_then_the_files() {
    let mut shop = Shop::new(good_model()).await;
    let url = shop.database_url.clone();
    let mut migrate = shop.command(&["migrate"]);
    fs::write(shop.dir().join(".env"), "DATABASE_URL=postgres://nobody@127.0.0.1:1/none\n").unwrap();
    assert!(migrate.output().unwrap().status.success());
    fs::write(shop.dir().join(".env.local"), format!("\u{feff}export DATABASE_URL=\"{url}\"\r\n")).unwrap();
    assert!(migrate.env_remove("DATABASE_URL").output().unwrap().status.success());

    fs::write(shop.dir().join(".env"), "\nnot a setting\n").unwrap();
    assert_has(shop.cli(&["migrate"]).await.1, ".env:2: this is not NAME=value");
    fs::remove_file(shop.dir().join(".env")).unwrap();
    shop.set("PITCREW_SANDBOX", "none");
    assert_has(
        shop.cli(&["serve"]).await.1,
        "PITCREW_SANDBOX is \\\"none\\\": it should be one of bubblewrap",
    );
}

#[tokio::test]
async fn the_private_postgres_keeps_its_data_and_is_found_again() {
    let mut shop = Shop::new(good_model()).await;
    // Closed to Postgres's user when this is root, and too long for a socket's path.
    let data = shop.dir().join("closed").join("a long name ".repeat(8).trim());
    std::os::unix::fs::DirBuilderExt::mode(&mut fs::DirBuilder::new(), 0o700)
        .create(shop.dir().join("closed"))
        .unwrap();
    shop.set("DATABASE_URL", "");
    shop.set("PITCREW_DATA_DIR", data.to_str().unwrap());
    struct Stop(std::process::Command);
    impl Drop for Stop {
        fn drop(&mut self) {
            let _ = self.0.output();
        }
    }
    let _stop = Stop(shop.command(&["db", "stop"]));

    shop.only_receive().await;
    shop.start_repair().await;
    shop.server = None;
    let home = fs::metadata(data.join("postgres")).unwrap();
    assert!(home.uid() != 0 && home.mode() & 0o777 == 0o700);
    assert_eq!(shop.cli(&["db", "stop"]).await.1, "Stopped.\n");
    assert_has(shop.cli(&["jobs"]).await.1, "acme/shop@feature");
    assert_eq!(shop.cli(&["db", "backup", "dump"]).await.1, "Wrote dump.\n");
    assert!(fs::read(shop.dir().join("dump")).unwrap().starts_with(b"PGDMP"));
    assert_has(shop.cli(&["db", "backup", "dump"]).await.1, "overwrites nothing");

    shop.cli(&["db", "stop"]).await;
    fs::write(data.join("postgres/data/PG_VERSION"), "9\n").unwrap();
    assert_has(shop.cli(&["db", "url"]).await.1, "was made by Postgres 9");
}
