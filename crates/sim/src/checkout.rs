//! A project with a fault that its CI does not see, and a model's lines for mending it.

use anyhow::Result;
use serde_json::json;

use crate::{
    forge::{FakeForge, File, Repo},
    model::Turn,
};

pub const NAME: &str = "acme/checkout";
pub const SOUND: &str = "total() { expr \"$1\" + \"$2\"; }\n";
/// The shell takes an amount with a leading zero for an octal number.
pub const FAULTY: &str = "total() { echo $(($1 + $2)); }\n";
const RUN_TESTS: &str = "for test in tests/*.sh; do sh $test; done";

/// Makes the repository, whose newest commit brings the fault and has been deployed.
pub async fn stock(forge: &FakeForge, policy: &str) -> Result<Repo> {
    let repo = forge.create_repo(NAME).await?;
    let files = [
        File::text(".pitcrew.yaml", policy),
        File::text(".github/workflows/ci.yml", crate::shop::WORKFLOW.replace("sh test.sh", RUN_TESTS)),
        File::text(".gitlab-ci.yml", format!("test:\n  script: {RUN_TESTS}\n")),
        File::text("src/total.sh", SOUND),
        File::text("tests/sum.sh", ". src/total.sh\n[ \"$(total 2 3)\" = 5 ]\n"),
    ];
    repo.commit("main", "Add up orders", &files).await?;
    let sha =
        repo.commit("main", "Add the amounts in the shell", &[File::text("src/total.sh", FAULTY)]).await?;
    repo.deploy(&sha, "production");
    Ok(repo)
}

/// The part of a report that proposes the fix.
pub fn code_fix() -> String {
    let fix = json!({"repo": NAME, "change": "`total` in src/total.sh reads 08 as an octal number. It should read it as eight."});
    format!("## Code fix\n```code-fix\n{fix}\n```")
}

pub fn add_test() -> Turn {
    let content = ". src/total.sh\n[ \"$(total 08 1)\" = 9 ]\n";
    Turn::call("write_file", json!({"path": "tests/leading_zero.sh", "content": content}))
}

pub fn mend() -> Turn {
    Turn::call("write_file", json!({"path": "src/total.sh", "content": SOUND}))
}

pub fn publish() -> Turn {
    let cause =
        "The shell's arithmetic reads an amount with a leading zero as octal, and 08 is no octal number.";
    Turn::call(
        "publish_fix",
        json!({"title": "Read amounts as decimal numbers", "cause": cause, "summary": "Add with `expr` again, and test an amount with a leading zero."}),
    )
}
