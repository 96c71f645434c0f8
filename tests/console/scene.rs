//! A fleet on a busy morning: real repairs of a small Python project, and real runs on alerts.

use std::{fs, sync::LazyLock};

use pitcrew_sim::{
    fleet::Replica,
    forge::{File, PullRequest, Repo, RunSpec},
    model::{Conversation, FakeModel, ModelFault, Turn},
};
use serde_json::{Value, json};

use crate::harness::*;

const CART: &str = r#""""Prices of a basket, in cents."""

BULK_QUANTITY = 10
BULK_DISCOUNT = 0.15


def line_total(price, quantity):
    """Ten or more of one article get the bulk discount."""
    total = price * quantity
    if quantity >= BULK_QUANTITY:
        total -= round(total * BULK_DISCOUNT)
    return total
"#;
const CART_TEST: &str = "from cart import line_total\n\nassert line_total(250, 9) == 2250\n\
                         assert line_total(250, 10) == 2125, f'ten cost {line_total(250, 10)}, not 2125'\n";
const CART_LOG: &str = "Run python3 -B test_cart.py\nTraceback (most recent call last):\n  File \"test_cart.py\", line 4, in <module>\n\
                        AssertionError: ten cost 2500, not 2125\n##[error]Process completed with exit code 1.\n";
const CART_POLICY: &str = "version: 1\nallowedBranches: ['**']\nallowedFileGlobs: [cart.py]\n\
                           verificationCommands: [python3 -B test_cart.py, '! grep -n print cart.py']\n";

/// What is put wherever text comes from outside. If a browser took it for markup, an element would have the id.
pub const MARKUP: &str = "<img/id=injected/src=x/onerror=alert(1)><b/id=injected>";
pub const REASONING: &str = "what the model thought to itself";

static DISK: LazyLock<String> = LazyLock::new(|| {
    let steps = json!([{
        "action": "Rotate the exporter's spool", "command": "exporter-ctl rotate --keep 3",
        "target": "exporter-1", "risk": "low", "rollback": "exporter-ctl restore --last",
    }]);
    let blocked =
        json!([{"kind": "credential", "name": "PGPASSWORD", "answers": "Whether exports are being lost."}]);
    format!(
        "## Summary\nThe exporter's spool grows because it has not been rotated since Tuesday. Orders are not affected. \
         Rotating it frees the space.\n## Cause\nThe nightly rotation is skipped while an export holds its lock.\n\
         ## Evidence\n- The volume's use: `$ df -h /tmp`\n## Unknowns\nWhether any export was lost.\n## Procedure\n\
         ```remediation\n{steps}\n```\n```blocked\n{blocked}\n```\n\
         MEMORY-SUGGESTION: The exporter skips its nightly rotation while an export holds the lock."
    )
});

fn model(conversation: &Conversation) -> Turn {
    let asked = |words: &str| conversation.first_message.contains(words);
    let report = |summary: &str| Turn::text(&format!("## Summary\n{summary}"));
    let turns = if !conversation.tools.iter().any(|tool| tool == "publish_fix") {
        let procedure = |command: &str| {
            let steps = json!([{"action": MARKUP, "command": command, "target": command, "risk": "medium"}]);
            let table = format!("|{0}\n|{1}\n|{0}", "replica_set_name|".repeat(12), "-|".repeat(12));
            report(&format!(
                "{MARKUP} [link](javascript:alert(1))\n## Details\n{table}\n\n```remediation\n{steps}\n```"
            ))
        };
        match () {
            () if asked("Spool") => {
                vec![bash("df -h /tmp").saying("First, how full is it?"), Turn::text(&DISK)]
            }
            () if asked("restart desktop") => vec![procedure("echo desktop")],
            () if asked("restart phone") => vec![procedure("echo phone")],
            () if asked("wipe") => vec![procedure("echo wipe")],
            () if asked("unlisted") => vec![procedure("false")],
            () => vec![report(
                "A deployment restarted two of three pods at once. Latency was back to normal when they were ready.",
            )],
        }
    } else if asked("SMTP_PASSWORD") {
        let body = "The tests need `SMTP_PASSWORD`, which CI does not set on this branch. No change to the code cures that.";
        vec![Turn::call("post_provider_comment", json!({"body": body}))]
    } else if asked("test_cart.py") {
        let (old_string, new_string) = ("quantity > BULK", "quantity >= BULK");
        let account = json!({
            "title": "Give the bulk discount at exactly ten",
            "cause": "`line_total` gave the discount only above ten, so a line of exactly ten paid the full price.",
            "summary": "Compare with `>=`, as the function's documentation and its test both say.",
        });
        vec![
            Turn::call("read_file", json!({"path": "cart.py"}))
                .saying("The test fails at exactly ten articles."),
            Turn::call(
                "edit_file",
                json!({"path": "cart.py", "old_string": old_string, "new_string": new_string}),
            )
            .saying("The comparison leaves out the boundary."),
            Turn::call("run_repo_checks", json!({})),
            Turn::call("publish_fix", account),
        ]
    } else {
        let marked =
            bash(&format!("echo '# {MARKUP}' | tee -a src/total.sh")).saying(MARKUP).thinking(REASONING);
        vec![marked, edit(), Turn::call("publish_fix", json!({"summary": MARKUP}))]
    };
    turns[conversation.turn.min(turns.len() - 1)].clone()
}

pub struct Scene {
    pub shop: Shop,
    pub worker: Replica,
    /// The repair that was resumed by another worker, and the run that proposes a procedure.
    pub repair: i64,
    pub run: String,
    /// The pull request of that repair.
    pub pull_request: PullRequest,
}

impl Scene {
    pub async fn set() -> Self {
        let mut shop = Shop::on(&POSTGRES, FakeModel::start(model).await.unwrap()).await;
        let allowlist = shop.dir().join("allowlist");
        fs::write(&allowlist, "echo \\w+\nexporter-ctl rotate --keep \\d\n").unwrap();
        shop.set("PITCREW_REMEDIATION_ALLOWLIST", allowlist.display().to_string());
        shop.set("PITCREW_LEASE_SECONDS", "8");
        shop.only_receive().await;

        let cart = shop.forge().create_repo("acme/checkout").await.unwrap();
        let files = [("cart.py", CART), ("test_cart.py", CART_TEST), (".pitcrew.yaml", CART_POLICY)];
        cart.commit("main", "Add up baskets", &files.map(|(path, text)| File::text(path, text)))
            .await
            .unwrap();
        let (first, held) = (shop.worker(1).await.unwrap(), shop.model.hold(2));
        let repair = break_cart(&mut shop, &cart, "bulk-discount").await;
        held.reached().await;
        drop((first, held));
        let worker = shop.worker(4).await.unwrap();
        shop.end_of(repair).await;
        let pull_request = cart.pull_requests().pop().unwrap();

        let known = break_cart(&mut shop, &cart, "gift-cards").await;
        let billing = shop.forge().create_repo("acme/billing").await.unwrap();
        let sha =
            billing.commit("main", "Round invoices", &[File::text("README.md", "Billing\n")]).await.unwrap();
        shop.deliver(&billing.add_run(RunSpec::failed("main", sha, CI_LOG)).event()).await;
        let needs_secret = File::text("test.sh", "echo 'FAIL: SMTP_PASSWORD is not set'; exit 1\n");
        let sha = shop.repo.commit("order-emails", "Send receipts", &[needs_secret]).await.unwrap();
        let failed =
            shop.repo.add_run(RunSpec::failed("order-emails", sha, "FAIL: SMTP_PASSWORD is not set\n"));
        shop.deliver(&failed.event()).await;
        let run = alert(&mut shop, "Spool volume is 92% full", json!({})).await;
        alert(&mut shop, "Checkout p99 latency above 2 s", json!({})).await;
        shop.end_of(known).await;
        let fix = cart.pull_requests().pop().unwrap();
        let green = cart.add_run(RunSpec::passed(&fix.head, cart.head(&fix.head).await.unwrap()));
        shop.send(&green.event()).await;
        let mut scene = Self { shop, worker, repair, run, pull_request };
        scene.settle().await;
        alert(&mut scene.shop, "Checkout p99 latency above 2 s", json!({"is_recovery": true})).await;
        scene
    }

    /// Until no job is left but those that wait for CI or an alert.
    pub async fn settle(&self) {
        self.shop.wait_for("SELECT id FROM ops.jobs WHERE state IN ('ready', 'running')", &[]).await;
    }

    /// A repair whose job is dead, because the model's key was refused once.
    pub async fn dead_repair(&mut self, branch: &str) -> i64 {
        self.shop.model.inject(ModelFault::Status { code: 401, retry_after: None });
        let id = self.marked_repair(branch).await;
        assert_eq!(self.shop.end_of(id).await.state, "failed");
        id
    }

    /// In a repository of its own, so that no known patch fits, and with markup in its log and its patch.
    pub async fn marked_repair(&mut self, branch: &str) -> i64 {
        let name: String = branch.chars().take_while(char::is_ascii_alphabetic).collect();
        let repo = stock(self.shop.forge(), &format!("acme/{name}")).await.unwrap();
        let sha = repo.commit(branch, "Break", &[File::text("src/total.sh", BROKEN)]).await.unwrap();
        self.shop
            .deliver(&repo.add_run(RunSpec::failed(branch, sha, format!("{MARKUP}\n{CI_LOG}"))).event())
            .await
    }
}

async fn break_cart(shop: &mut Shop, cart: &Repo, branch: &str) -> i64 {
    let broken = File::text("cart.py", CART.replace(">=", ">"));
    let sha = cart.commit(branch, &format!("Start on {branch}"), &[broken]).await.unwrap();
    shop.deliver(&cart.add_run(RunSpec::failed(branch, sha, CART_LOG)).event()).await
}

/// Returns its run's key.
pub async fn alert(shop: &mut Shop, title: &str, fields: Value) -> String {
    let id = format!("{:06x}", rand::random::<u32>() >> 8);
    let event = json!({"source": "prometheus", "event_id": id, "level": "critical", "title": title, "body": title, "fields": fields});
    let (status, answer) = shop.server().await.post("/hooks/event", event).await.unwrap();
    assert_eq!(status, 200, "{answer}");
    answer["sessionKey"].as_str().unwrap_or_default().into()
}
