//! A private registry's credential, which is used outside the sandbox.

use pitcrew_sim::forge::{File, JobSpec, RunSpec};

use crate::{egress::start_mirror, harness::*, replay};

const TOKEN: &str = "the-registrys-own-token";

#[tokio::test]
async fn npm_pip_and_cargo_read_with_a_credential_that_nothing_can_learn_or_publish_with() {
    let dir = tempfile::tempdir().unwrap();
    let (_registry, port) = start_mirror(dir.path(), Some(&format!("Bearer {TOKEN}"))).await;
    let url = format!("https://worker.internal:{port}");
    // Git's own files are there to be searched too.
    let pry = format!(
        "curl -s {url}/echo; curl -s -o /dev/null -w 'publishing gave %{{http_code}}' -X PUT {url}/npm/tiny; env; \
         grep -rsa registrys-own ~ /tmp /workspace /proc/*/environ; echo \"secret $NPM_TOKEN, variable $SHELF\""
    );
    let install = format!(
        "npm install --prefix /tmp --registry {url}/npm --no-audit --no-update-notifier tiny; \
         python3 -m pip install -t /tmp/py -i {url}/simple tiny; \
         CARGO_REGISTRIES_OWN_INDEX=sparse+{url}/index/ cargo fetch --manifest-path rust/Cargo.toml"
    );
    let jobs = replay::job("test", &["sh -e install.sh", "sh test.sh"])
        + "    env: {NPM_TOKEN: '${{ secrets.NPM_TOKEN }}'}\n";
    let mut shop = replay::shop_with(&jobs, vec![bash(&pry), edit(), publish()]).await;
    shop.set_all(["HOME", "RUSTUP_HOME"].map(|name| (name.into(), std::env::var(name).unwrap_or_default())));
    shop.set("PITCREW_SANDBOX_PRIVATE_HOSTS", format!("worker.internal:{port}"));
    shop.set("PITCREW_SANDBOX_CA_FILE", dir.path().join("ca.pem").display().to_string());
    shop.set("PITCREW_REGISTRIES", format!("{url}=READER acme/shop"));
    shop.set("READER", format!("Bearer {TOKEN}"));
    shop.set("PITCREW_JOB_SECRETS", "NPM_TOKEN=unused");
    let files = [
        File::text(".pitcrew.yaml", "version: 1\nvariables: {SHELF: top}\n"),
        File::text(".github/workflows/ci.yml", format!("name: CI\non: push\njobs:\n{jobs}")),
        File::text("install.sh", install),
        File::text(
            "rust/Cargo.toml",
            "[package]\nname = 'a'\n[dependencies]\ntiny = { version = '1', registry = 'own' }\n",
        ),
        File::text("rust/src/lib.rs", ""),
        File::text(".gitignore", "Cargo.lock\n"),
    ];
    shop.commit_to_main(&files).await;
    let sha = shop.repo.commit("feature", "Break", &[File::text("src/total.sh", BROKEN)]).await.unwrap();
    let job = JobSpec::ran(
        Kind::GitHub,
        "test",
        &[("sh -e install.sh", "", 0), ("sh test.sh", replay::FAILURE, 1)],
    );
    let repair = shop.repair_run(&shop.repo.add_run(RunSpec::of_jobs("feature", sha, vec![job]))).await;
    assert!(replay::is_proven(&shop, &repair).await, "{repair:?}");
    assert_has(&shop.fix().body, "| `test: Run sh -e install.sh` | ✅");
    assert_has(shop.model_heard(1), "publishing gave 401");
    assert_has(shop.model_heard(1), "variable top");

    let stored = shop
        .column("SELECT s::text FROM pitcrew.job_steps s UNION ALL SELECT e::text FROM pitcrew.job_events e")
        .await
        .concat();
    // The redactor would hide a credential that had got into the sandbox.
    for text in [shop.model_heard(1), stored, shop.server().await.log()] {
        assert!(!text.contains(TOKEN) && !text.contains("Bearer [REDACTED]"), "{text}");
    }

    let other = stock(shop.forge(), "acme/other").await.unwrap();
    other.commit("main", "Prepare", &files).await.unwrap();
    let (is_ready, said) = shop.cli(&["repos", "check", "acme/other"]).await;
    assert!(!is_ready && said.contains("PITCREW_REGISTRIES"), "{said}");
}
