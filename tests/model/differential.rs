//! Our requests and the fake's replies, against the types of Anthropic's and OpenAI's own SDKs.

use super::*;

#[tokio::test]
#[ignore = "needs SDK_PYTHON, a Python that has the packages anthropic and openai"]
async fn requests_and_replies_have_the_official_types() {
    for (wire, api) in [(Wire::Anthropic, "messages"), (Wire::Responses, "responses"), (Wire::OpenAi, "chat")]
    {
        let look = bash("ls").and_call("bash", json!({"command": "false"})).saying("Looking.");
        let script = vec![look, Turn::text("So.").cut_short(), edit(), Turn::refusal()];
        // Reasoning on chat completions is other servers' addition, which OpenAI's types do not have.
        let mut shop = shop_on(wire, if wire == Wire::OpenAi { script } else { thoughtful(script) }).await;
        shop.set("PITCREW_MODEL_EFFORT", "high");
        shop.run_repair().await;
        let (requests, file) = (shop.model.requests(), shop.dir().join("requests.json"));
        std::fs::write(
            &file,
            json!(requests.iter().map(|it| &it.conversation.raw).collect::<Vec<_>>()).to_string(),
        )
        .unwrap();

        let mut python = tokio::process::Command::new(std::env::var("SDK_PYTHON").unwrap());
        python
            .args(["tests/model/sdk_types.py", api, &shop.model.base_url(), &shop.model.api_key()])
            .arg(file);
        let output = python.output().await.unwrap();
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            "4 requests\n",
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
