//! Which failures are the infrastructure's.

use pitcrew_logs::infrastructure_fault;

use crate::TOOLS;

const VERDICT: &str = "##[error]Process completed with exit code 1.";
/// The last line of each is the fault.
const FAULTS: &[&str] = &[
    "##[error]The runner has received a shutdown signal. This can happen when the runner service is stopped.",
    "The self-hosted runner: big-1 lost communication with the server.",
    "error: failed to write `target/debug/deps/a.rmeta`: No space left on device (os error 28)",
    "npm error code ETIMEDOUT",
    "npm ERR! 503 Service Unavailable - GET https://example.com/left-pad",
    "curl: (56) Recv failure: Connection reset by peer",
    "curl: (22) The requested URL returned error: 429",
    "fatal: unable to access 'https://example.com/shop.git/': Could not resolve host: example.com",
    "Error response from daemon: Get \"https://example.com/v2/\": net/http: TLS handshake timeout",
    "ERROR: Job failed: failed to pull image \"example.com/ci\": received unexpected HTTP status: 502 Bad Gateway",
    "error: failed to download from `https://example.com/a`\nCaused by:\n[28] Timeout was reached",
    "Traceback (most recent call last):\nReadTimeoutError: HTTPSConnectionPool(host='example.com'): Read timed out.",
    "main.go:4:2: example.com/a@v1.0.0: Get \"https://example.com/a.zip\": dial tcp: lookup example.com: no such host",
];

#[test]
fn names_the_line_unless_the_code_failed_too() {
    for fault in FAULTS {
        let log = format!(
            "##[group]Run make\ngo: downloading a\n{fault}\nmake: *** [all] Error 1\n{VERDICT}\nPost job cleanup."
        );
        assert_eq!(infrastructure_fault(&log).as_deref(), fault.lines().last());
        for (failure, _) in TOOLS {
            assert_eq!(infrastructure_fault(&format!("{failure}{log}")), None, "{failure}{fault}");
        }
    }
}

#[test]
fn a_fault_that_did_not_end_the_job_is_none() {
    for log in [
        "warning: spurious network error (2 tries remaining): download timed out\nsrc/a.css",
        "curl: (28) Operation timed out\nRetrying in 5 s\nDownload succeeded\nsrc/a.css",
        "curl: (28) Operation timed out\n   Compiling shop v0.1.0\nsrc/a.css",
        "curl: (28) Operation timed out\n##[group]Run lint\nsrc/a.css",
        "curl: (28) Operation timed out\nerror: the lock file is out of date",
        "✓ reports a download that timed out\ncoverage is below 80%",
        "curl: (56) localhost:8080: Connection reset by peer",
        "curl: (22) The requested URL returned error: 404",
        "the suite timed out after 10 minutes",
    ] {
        assert_eq!(infrastructure_fault(&format!("{log}\n{VERDICT}")), None, "{log}");
    }
    assert_eq!(infrastructure_fault(&format!("src/a.css\n{VERDICT}\ncurl: (28) Operation timed out")), None);
}
