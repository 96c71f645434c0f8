//! Waiting for the person who watches the demo.

use std::io::{IsTerminal, stdin, stdout};

/// False at once if there is nobody to ask.
pub(super) async fn wait_for_enter(prompt: &str) -> bool {
    if !(stdin().is_terminal() && stdout().is_terminal()) {
        return false;
    }
    println!("{prompt}");
    // A thread that the runtime does not wait for, so that Ctrl-C ends the demo.
    let (pressed, waiting) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || pressed.send(stdin().read_line(&mut String::new()).is_ok()));
    waiting.await.unwrap_or(false)
}
