//! A real Prometheus on loopback, whose history is written before it starts.

use std::{
    fmt::Write,
    fs,
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::fleet::until;

/// Killed when dropped, and with the thread that started it.
pub struct Prometheus {
    pub url: String,
    child: Child,
    _dir: TempDir,
}

impl Prometheus {
    /// Starts a Prometheus. Each series, such as `errors{job="shop"}`, gets one value a minute, and the last
    /// of them just now. Those of one metric stand together.
    pub async fn start(series: &[(&str, &[f64])]) -> Result<Self> {
        let (dir, now, mut history) = (tempfile::tempdir()?, chrono::Utc::now().timestamp(), String::new());
        for (name, values) in series {
            for (minute, value) in (1 - values.len() as i64..).zip(*values) {
                writeln!(history, "{name} {value} {}", now + minute * 60)?;
            }
        }
        fs::write(dir.path().join("history"), history + "# EOF\n")?;
        fs::write(dir.path().join("prometheus.yml"), "")?;
        let mut import = Command::new("promtool");
        import.args(["tsdb", "create-blocks-from", "openmetrics", "history", "data"]).current_dir(&dir);
        let imported = import.output().context("cannot run promtool: install the package prometheus")?;
        ensure!(imported.status.success(), "promtool: {}", String::from_utf8_lossy(&imported.stderr));

        let (log, mut command) = (dir.path().join("log"), Command::new("/usr/bin/setpriv"));
        command.args(["--pdeathsig", "KILL", "prometheus", "--web.listen-address=127.0.0.1:0"]);
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]).current_dir(&dir);
        let child = command.stdin(Stdio::null()).stderr(fs::File::create(&log)?).spawn()?;
        let mut this = Self { url: String::new(), child, _dir: dir };
        let port = async || {
            let log = fs::read_to_string(&log).ok().filter(|log| log.contains("Server is ready"))?;
            let line = log.lines().find(|line| line.contains("Listening on"))?;
            line.rsplit_once("127.0.0.1:")?.1.trim().parse::<u16>().ok()
        };
        this.url = format!("http://127.0.0.1:{}", until("Prometheus to be ready", port).await?);
        Ok(this)
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
