//! `pitcrew knowledge import`, and the same at each start: runbooks, roles, memory and the prompt addition from files.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use pitcrew_logs::Redactor;
use pitcrew_oncall::intake::{InvalidKnowledge, MAX_TEXT_BYTES, checked_text};
use pitcrew_oncall::queries::knowledge::{self, Kind, Saving, Text};
use pitcrew_queue::Db;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::print;
use crate::{
    config::{DatabaseConfig, Env, KnowledgeFiles},
    database,
};

const MAX_FILES: usize = 1000;

#[derive(Subcommand)]
pub enum Command {
    /// Store a folder's runbooks (NAME/SKILL.md), roles (agents/NAME.md), memory (CLAUDE.md) and prompt (system-prompt.md)
    Import { folder: PathBuf },
}

pub async fn run(env: &Env, Command::Import { folder }: Command) -> Result<()> {
    let texts =
        read(&env.redactor(), &KnowledgeFiles { folder: Some(folder.clone()), ..KnowledgeFiles::default() })?;
    ensure!(
        !texts.is_empty(),
        "{} has nothing to import: a runbook is a file NAME/SKILL.md in it",
        folder.display()
    );
    let config = DatabaseConfig::read(env);
    env.check()?;
    let db = database::connect(&config, Duration::ZERO).await?;
    pitcrew_store::migrate(&db).await?;
    for text in texts {
        knowledge::save(&db, &text, Saving::Always, "import").await?;
        let kind = format!("{:?}", text.kind).to_lowercase();
        print(format!("Imported the {kind} {}", text.name).trim_end())?;
    }
    left_out(&folder).into_iter().try_for_each(|warning| print(format_args!("Warning: {warning}")))
}

/// A file that has not changed since the last start leaves a person's edits alone.
pub async fn import_at_start(db: &Db, redactor: &Redactor, files: &KnowledgeFiles) -> Result<()> {
    files.folder.iter().flat_map(|folder| left_out(folder)).for_each(|warning| tracing::warn!("{warning}"));
    for text in read_at_start(redactor, files)? {
        if knowledge::save(db, &text, Saving::IfFileChanged, "import").await?.is_some() {
            tracing::info!(kind = ?text.kind, name = text.name, "imported knowledge");
        }
    }
    Ok(())
}

pub fn read_at_start(redactor: &Redactor, files: &KnowledgeFiles) -> Result<Vec<Text>> {
    read(redactor, files).context(
        "cannot import what PITCREW_WORKDIR, PITCREW_SYSTEM_PROMPT_APPEND or PITCREW_AGENTS_CONFIG names",
    )
}

/// Names the scripts and other files that lie beside a runbook, since only its text is imported.
fn left_out(folder: &Path) -> Vec<String> {
    let warning = |(_, name, path): (Kind, String, PathBuf)| {
        let beside = fs::read_dir(path.parent()?)
            .ok()?
            .flatten()
            .map(|it| it.file_name().to_string_lossy().into_owned());
        let mut others: Vec<_> =
            beside.filter(|file| file != "SKILL.md" && !file.starts_with('.')).take(10).collect();
        others.sort();
        let cure = "List its folder in PITCREW_RUN_FILES, and have the runbook name them by their full paths";
        (!others.is_empty())
            .then(|| format!("the runbook {name} is imported without {}. {cure}", others.join(", ")))
    };
    survey(folder)
        .unwrap_or_default()
        .into_iter()
        .filter(|(kind, ..)| *kind == Kind::Runbook)
        .filter_map(warning)
        .collect()
}

/// All of it or an error, so that nothing is half imported. A file that is named wins over the folder's.
fn read(redactor: &Redactor, files: &KnowledgeFiles) -> Result<Vec<Text>> {
    let mut found = files.folder.as_deref().map(survey).transpose()?.unwrap_or_default();
    found.extend(files.prompt.clone().map(|path| (Kind::Prompt, String::new(), path)));
    let mut contents = Vec::new();
    for (kind, name, path) in found {
        contents.push((kind, name, text_of(&path)?, path));
    }
    if let Some(path) = &files.roles {
        let roles: BTreeMap<String, Role> = serde_json::from_str(&text_of(path)?).with_context(|| {
            format!("{} should be {{\"NAME\": {{\"description\": ..., \"prompt\": ...}}}}", path.display())
        })?;
        // JSON is YAML too.
        let as_file = |role: &Role| format!("---\n{}\n---\n{}", json!(role), role.prompt);
        contents
            .extend(roles.iter().map(|(name, role)| (Kind::Role, name.clone(), as_file(role), path.clone())));
    }
    let mut texts: Vec<Text> = Vec::new();
    for (kind, name, content, path) in contents {
        texts.retain(|text| (text.kind, &text.name) != (kind, &name));
        match checked_text(redactor, kind, &name, &content) {
            Ok(text) => texts.push(text),
            Err(InvalidKnowledge::Malformed(fault) | InvalidKnowledge::TooLarge(fault)) => {
                bail!("{}: {fault}", path.display())
            }
        }
    }
    Ok(texts)
}

#[derive(Serialize, Deserialize)]
struct Role {
    description: String,
    #[serde(skip_serializing)]
    prompt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skills: Option<Vec<String>>,
}

fn survey(folder: &Path) -> Result<Vec<(Kind, String, PathBuf)>> {
    let folder =
        folder.canonicalize().with_context(|| format!("cannot read the folder {}", folder.display()))?;
    let inside = |path: PathBuf| fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let text = |name: Option<&std::ffi::OsStr>| name.unwrap_or_default().to_string_lossy().into_owned();
    let runbooks = ["", "skills", ".claude/skills"]
        .into_iter()
        .flat_map(|sub| inside(folder.join(sub)))
        .chain([folder.clone()]);
    let runbooks = runbooks.map(|path| (Kind::Runbook, text(path.file_name()), path.join("SKILL.md")));
    let roles = ["agents", ".claude/agents"].into_iter().flat_map(|sub| inside(folder.join(sub)));
    let roles = roles
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .map(|path| (Kind::Role, text(path.file_stem()), path));
    let single = [(Kind::Memory, "CLAUDE.md"), (Kind::Prompt, "system-prompt.md")];
    let single = single.map(|(kind, name)| (kind, String::new(), folder.join(name)));
    let mut found: Vec<_> =
        runbooks.chain(roles).chain(single).filter(|(.., path)| path.is_file()).take(MAX_FILES + 1).collect();
    ensure!(
        found.len() <= MAX_FILES,
        "{} has over {MAX_FILES} runbooks and roles. Import a part of it",
        folder.display()
    );
    found.sort_by(|a, b| a.2.cmp(&b.2));
    Ok(found)
}

fn text_of(path: &Path) -> Result<String> {
    let (mut bytes, shown) = (Vec::new(), path.display());
    let read = File::open(path).and_then(|file| file.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes));
    ensure!(
        read.with_context(|| format!("cannot read {shown}"))? <= MAX_TEXT_BYTES,
        "{shown} is over the limit of 256 KiB"
    );
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.with_context(|| format!("{shown} is not UTF-8 text. Save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
