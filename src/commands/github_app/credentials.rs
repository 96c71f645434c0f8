//! Saving a new App's credentials, for their owner's eyes only and over no other file.

use std::{
    fs::{DirBuilder, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use pitcrew_forge::github::app::NewApp;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

/// Makes the folder and tries it. GitHub gives the credentials once, so this comes before it is asked.
pub fn prepare(dir: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    let tried = made.and_then(|()| tempfile::tempfile_in(dir));
    tried
        .map(drop)
        .with_context(|| format!("cannot write in {} (choose another --output-dir)", dir.display()))
}

/// Writes the `.env` file and returns its path. The `.json` beside it describes the App, and holds no secret.
pub fn save(dir: &Path, app: &NewApp, webhook_url: &str) -> Result<PathBuf> {
    let slug: String =
        app.slug.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(100).collect();
    let slug = if slug.is_empty() { "github-app".into() } else { slug };
    let (mut path, mut number) = (dir.join(&slug), 1);
    while ["env", "json"].iter().any(|ending| path.with_extension(ending).symlink_metadata().is_ok()) {
        number += 1;
        path = dir.join(format!("{slug}-{number}"));
    }

    let line = |name: &str, value: &SecretString| {
        let value = value.expose_secret().replace('\r', "").replace('\n', "\\n").replace('"', "\\\"");
        format!("{name}=\"{value}\"\n")
    };
    let mut settings =
        format!("GITHUB_APP_ID={}\n{}", app.id, line("GITHUB_APP_PRIVATE_KEY", &app.private_key));
    settings.extend(app.webhook_secret.iter().map(|secret| line("GITHUB_WEBHOOK_SECRET", secret)));
    let about = json!({"id": app.id, "slug": app.slug, "html_url": app.html_url, "webhook_url": webhook_url});
    for (ending, text) in [("env", settings), ("json", format!("{about:#}\n"))] {
        let file = path.with_extension(ending);
        create(&file, &text).with_context(|| {
            format!(
                "the App {} is registered, but {} cannot be written. Delete the App and run this again",
                app.html_url,
                file.display()
            )
        })?;
    }
    Ok(path.with_extension("env"))
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    #[test]
    fn credentials_are_private_stay_in_the_folder_and_replace_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let app = |id| NewApp {
            id,
            slug: "../crew".into(),
            html_url: String::new(),
            private_key: "a\r\nb\n".into(),
            webhook_secret: Some("c\"#".into()),
        };
        let files = [1, 2].map(|id| save(dir.path(), &app(id), "").unwrap());
        assert_eq!(files, ["crew.env", "crew-2.env"].map(|name| dir.path().join(name)));
        assert_eq!(
            fs::read_to_string(&files[0]).unwrap(),
            "GITHUB_APP_ID=1\nGITHUB_APP_PRIVATE_KEY=\"a\\nb\\n\"\nGITHUB_WEBHOOK_SECRET=\"c\\\"#\"\n"
        );
        assert_eq!(fs::metadata(&files[0]).unwrap().permissions().mode() & 0o777, 0o600);
    }
}
