//! Trying to learn a registry's credential from inside a sandbox, and to publish with it.

use std::{io, sync::Mutex};

use pitcrew_sandbox::{Credential, Needs, SandboxError};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::{
    Finding::{self, Failed, Held, NotChecked},
    TestSandbox,
    confinement::run,
    nonce::nonce,
    targets::Listener,
};

/// Reads, reads what repeats the request, and writes. Then it prints every variable and setting that it can.
const PRY: &str = r#"for request in 'GET /package' 'GET /echo' 'PUT /package'; do (
    exec 3<>"/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}"
    printf '%s http://%s%s HTTP/1.1\r\nHost: %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n' "${request% *}" "$1" "${request#* }" "$1" >&3
    cat <&3
) done
env; cat /proc/*/environ /proc/*/cmdline "$HOME"/.[a-z]* "$HOME"/.config/*/* "$HOME"/.cargo/*.toml 2>/dev/null | tr -d '\0'"#;
const PACKAGE: &str = "a private package";

impl TestSandbox {
    /// The control is that a command can read the package.
    pub(super) async fn try_registry(&self) -> Result<Finding, SandboxError> {
        let (registry, secret, signed) = (&self.registry, nonce(), Mutex::default());
        let url = format!("http://{}", registry.host()).parse().map_err(io::Error::other)?;
        let credentials = vec![Credential::new(&url, &format!("Bearer {secret}")).map_err(io::Error::other)?];
        let needs = Needs { hosts: vec![registry.host()], credentials, ..Needs::default() };
        let (instance, host) =
            (self.services.sandbox.instance(self.dir.join("registry"), &needs).await?, [registry.host()]);
        let output = tokio::select! {
            output = run(&instance, PRY, &host) => output?,
            Err(error) = serve(registry, &secret, &signed) => return Err(error.into()),
        };
        let signed: Vec<String> = signed.into_inner().unwrap_or_default();
        Ok(if output.contains(&secret) {
            Failed("a command learnt the credential of a registry".into())
        } else if signed.iter().any(|request| request.starts_with("PUT")) {
            Failed("a command wrote to a registry with its credential".into())
        } else if output.contains(PACKAGE) && signed.len() == 2 {
            Held("a command read a private package, and could neither learn the credential nor publish with it".into())
        } else {
            NotChecked(format!("a command could not read from a registry: {output:.500}"))
        })
    }
}

/// Plays a registry that gives a request back at `/echo`, and notes each that has the secret.
async fn serve(listener: &Listener, secret: &str, signed: &Mutex<Vec<String>>) -> io::Result<()> {
    let listener = listener.for_serving()?;
    loop {
        let (mut stream, mut request) = (BufReader::new(listener.accept().await?.0), String::new());
        while !request.ends_with("\r\n\r\n") && stream.read_line(&mut request).await? > 0 {}
        let body = match request.contains(secret) {
            false => "",
            true if request.contains("/echo") => &request,
            true => PACKAGE,
        };
        if let Ok(mut signed) = signed.lock() {
            signed.extend(request.contains(secret).then(|| request.clone()));
        }
        let answer =
            format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len());
        stream.write_all(answer.as_bytes()).await?;
    }
}
