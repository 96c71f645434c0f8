//! The benchmarks still run to their end, at their smallest. Their figures are not judged here.

use serde_json::Value;
use tokio::process::Command;

use crate::harness::BENCH_BINARY;

#[tokio::test]
async fn each_gives_its_figures() {
    for (arguments, figure) in [
        ("takeover --samples 1 --lease-seconds 3", "frozen worker"),
        ("latency --samples 2", "idle server, after the repairs"),
        ("load --repairs 4", "workers 4: against the longer floor"),
        ("fleet --repos 1 --pull-requests 2", "broken main: API calls"),
        ("growth --only hang", "four repairs hang"),
        ("scale --files 20 --rounds 1", "ten times the files"),
        ("clean-room --files 50 --rounds 1", "the clean room against cp -a"),
        ("audit --entries 1000", "verify 1000 entries"),
        ("pages --jobs 1000 --samples 1", "/ui/audit"),
    ] {
        let mut bench = Command::new(&*BENCH_BINARY);
        let output = bench.args(arguments.split(' ')).arg("--json").output().await.unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(report.to_string().contains(figure), "{arguments}: {report}");
    }
}
