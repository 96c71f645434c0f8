//! Running fixers in a workspace, and keeping only what they did about the complaint.

use pitcrew_ci::shell;
use pitcrew_forge::{git::Patch, markdown::shorten};
use pitcrew_sandbox::Command;

use super::{
    rewrite::{Rewriter, is_recipe, undo},
    tools::{Cure, Fixer, complaining},
};
use crate::{
    Check, FixError,
    patch_rules::PatchRules,
    workspace::{Program, Workspace},
};

const MAX_RECIPES: usize = 300;
const MAX_RECIPE_BYTES: usize = 1 << 20;
const MAX_NAMED_FILES: usize = 500;
/// Puts the project's own copies of a tool before any other.
const PROJECT_PATH: &str = r#"for it in /workspace/repo/{.tox/*,.nox/*,venv,.venv}/bin {/workspace/repo,"$PWD"}/node_modules/.bin; do PATH="$it:$PATH"; done; "#;
/// `unmirror TOOL FILE` puts the tool's own registry back where it has written the operator's mirror.
/// `unmirror_bun` empties such an address, which is how Bun writes its own registry.
const UNMIRROR: &str = r#"unmirror() {
  [ -n "${npm_config_registry:-}" ] && [ -f "$2" ] || return 0
  local own text
  own=$(env -u npm_config_registry "$1" config get registry) && text=$(<"$2") || return
  printf '%s\n' "${text//"$npm_config_registry"/"${own%/}/"}" >"$2"
}
unmirror_bun() {
  [ -n "${npm_config_registry:-}" ] && [ -f bun.lock ] || return 0
  local text
  text=$(<bun.lock)
  while [[ $text =~ \""$npm_config_registry"[^\"]*\" ]]; do text=${text/"$BASH_REMATCH"/'""'}; done
  printf '%s\n' "$text" >bun.lock
}; "#;

/// The work of the fixers so far.
#[derive(Default)]
pub(super) struct Session {
    pub patch: Option<Patch>,
    /// What they would have changed, where the policy allows none of it.
    pub forbidden: Option<Patch>,
    /// The commands that made the patch, each as a code span.
    pub names: Vec<String>,
}

impl Session {
    /// Adds to the patch what the tools that complain in this check can mend.
    /// `leftover` is the tree as the check itself left it.
    pub async fn mend(
        &mut self,
        workspace: &mut Workspace<'_>,
        rules: &PatchRules<'_>,
        failure: &Check,
        leftover: Option<&Patch>,
    ) -> Result<(), FixError> {
        let Some(program) = workspace.program_of(failure).cloned() else { return Ok(()) };
        if let Some(leftover) = leftover.filter(|_| self.patch.is_none()) {
            workspace.prepare(&[], Some(leftover)).await?;
            let name =
                format!("`{}`", shorten(failure.command.trim_start_matches("Run "), 60).replace('`', "'"));
            let lists_new_files = ["status", "ls-files"].iter().any(|word| program.text().contains(word));
            if self
                .keep(workspace, rules, &[name], Wanted::Named { failure, with_new_files: lists_new_files })
                .await?
            {
                return Ok(());
            }
        }
        workspace.prepare(&[], self.patch.as_ref()).await?;
        let mut sources = Vec::new();
        for fixer in complaining(program.text(), &failure.output) {
            let Cure::Lock { bash, files } = &fixer.cure else {
                sources.push(fixer);
                continue;
            };
            let first_cd = shell::commands(program.text()).into_iter().find(|words| words[0] == "cd");
            let cd = first_cd.and_then(|words| Some(format!("cd {}; ", shell::quote(words.get(1)?))));
            run(workspace, &program, fixer.name, &format!("{UNMIRROR}{}{bash}", cd.unwrap_or_default()))
                .await?;
            self.keep(workspace, rules, &names(&[fixer]), Wanted::Files(files)).await?;
        }
        let wanted = Wanted::Named { failure, with_new_files: false };
        if sources.is_empty()
            || run_rewritten(workspace, &program, &sources).await?
                && self.keep(workspace, rules, &names(&sources), wanted).await?
        {
            return Ok(());
        }
        for fixer in sources {
            let Cure::Source { direct, endings, .. } = &fixer.cure else { continue };
            let is_wanted = |path: &&str| {
                endings.iter().any(|end| path.ends_with(end)) && is_named(path, &failure.output)
            };
            let files = workspace.files.paths().filter(is_wanted).take(MAX_NAMED_FILES);
            let files: String =
                files.map(|path| format!(" {}", shell::quote(&format!("/workspace/repo/{path}")))).collect();
            if !files.is_empty() {
                run(workspace, &program, fixer.name, &format!("{PROJECT_PATH}{direct}{files}")).await?;
                self.keep(workspace, rules, &names(&[fixer]), wanted).await?;
            }
        }
        Ok(())
    }

    /// Takes the wanted part of the tree's changes into the patch, and returns whether that added anything.
    async fn keep(
        &mut self,
        workspace: &Workspace<'_>,
        rules: &PatchRules<'_>,
        names: &[String],
        wanted: Wanted<'_>,
    ) -> Result<bool, FixError> {
        let Ok(all) = workspace.freeze(&workspace.checkout).await? else { return Ok(false) };
        let earlier = match &self.patch {
            Some(patch) => workspace.repository.changes(patch).await?,
            None => Vec::new(),
        };
        let changes = workspace.repository.changes(&all).await?;
        let changed =
            changes.iter().map(|change| (String::from_utf8_lossy(&change.path), change.before.is_none()));
        let paths =
            wanted.pick(&changed.map(|(path, is_new)| (path.into_owned(), is_new)).collect::<Vec<_>>());
        let is_wanted = |path: &[u8]| {
            paths.iter().any(|it| it.as_bytes() == path) || earlier.iter().any(|it| it.path == path)
        };
        if paths.iter().any(|path| !rules.allows_path(path.as_bytes())) {
            self.forbidden = workspace.freeze_only(is_wanted).await?;
        }
        let patch = workspace.freeze_only(|path| is_wanted(path) && rules.allows_path(path)).await?;
        let Some(patch) = patch.filter(|patch| !patch.diff.is_empty() && Some(patch) != self.patch.as_ref())
        else {
            return Ok(false);
        };
        self.patch = Some(patch);
        let new: Vec<_> = names.iter().filter(|name| !self.names.contains(name)).cloned().collect();
        self.names.extend(new);
        Ok(true)
    }
}

/// Which of the files that a fixer changed belong to the fix.
#[derive(Clone, Copy)]
enum Wanted<'a> {
    /// Those with one of these names.
    Files(&'a [&'a str]),
    /// Those that the failure names. Where it names none, or was cut, all that were there before.
    Named { failure: &'a Check, with_new_files: bool },
}

impl Wanted<'_> {
    /// `changed` holds each path, and whether it is new.
    fn pick(self, changed: &[(String, bool)]) -> Vec<String> {
        let select = |is_wanted: &dyn Fn(&str, bool) -> bool| -> Vec<String> {
            changed
                .iter()
                .filter(|(path, is_new)| is_wanted(path, *is_new))
                .map(|(path, _)| path.clone())
                .collect()
        };
        match self {
            Self::Files(names) => select(&|path, _| names.contains(&path.rsplit('/').next().unwrap_or(path))),
            Self::Named { failure, with_new_files } => {
                let output = &*failure.output;
                // `git status` names a new folder, and not the files in it.
                let is_in_new_folder = |path: &str| {
                    let mut folders = output.lines().map(|line| line.trim_start_matches(['?', ' ', '\t']));
                    folders.any(|folder| folder.ends_with('/') && path.starts_with(folder))
                };
                let is_told = |path: &str, is_new| is_named(path, output) || is_new && is_in_new_folder(path);
                let names_all = !select(&is_told).is_empty()
                    && !output.contains(" cut ...]")
                    && !output.contains("not shown");
                select(&|path, is_new| is_told(path, is_new) || !names_all && (with_new_files || !is_new))
            }
        }
    }
}

/// A tool prints a path from its own folder, which need not be the repository's root.
fn is_named(path: &str, output: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_in_path = |c: char| c.is_alphanumeric() || "._-/@+[]".contains(c);
    output.match_indices(name).any(|(at, _)| {
        let start = output[..at].trim_end_matches(is_in_path).len();
        let printed = output[start..at + name.len()].trim_start_matches("./");
        let ends = |long: &str, short: &str| long == short || long.ends_with(&format!("/{short}"));
        let goes_on = output[at + name.len()..].starts_with(char::is_alphanumeric);
        !goes_on && (ends(printed, path) || ends(path, printed))
    })
}

fn names(fixers: &[&Fixer]) -> Vec<String> {
    fixers.iter().map(|fixer| format!("`{}`", fixer.name)).collect()
}

/// Its exit code says nothing: a fixer fails for what it left.
async fn run(workspace: &Workspace<'_>, program: &Program, name: &str, bash: &str) -> Result<(), FixError> {
    let (exit, output) = workspace.run_in_place_of(program, bash).await?;
    workspace.report_cure(name, exit, &output).await.map(drop)
}

/// Runs the step with its tools' calls turned to mending, and returns false if it has no such call.
async fn run_rewritten(
    workspace: &Workspace<'_>,
    program: &Program,
    fixers: &[&Fixer],
) -> Result<bool, FixError> {
    let rewriter = Rewriter::new(fixers);
    let own = rewriter.rewrite(program.text());
    let mut recipes = Vec::new();
    if own.is_none() {
        let paths: Vec<_> =
            workspace.files.paths().filter(|path| is_recipe(path)).take(MAX_RECIPES).collect();
        let patch = workspace.freeze(&workspace.checkout).await?.ok();
        let contents = workspace.repository.read_patched_files(patch.as_ref(), &paths).await?;
        for (path, content) in paths.into_iter().zip(contents) {
            let text =
                content.filter(|it| it.len() <= MAX_RECIPE_BYTES).and_then(|it| String::from_utf8(it).ok());
            recipes.extend(text.and_then(|text| Some((path, rewriter.rewrite(&text)?, text))));
        }
        if recipes.is_empty() {
            return Ok(false);
        }
    }
    for (path, rewritten, _) in &recipes {
        write(workspace, path, rewritten).await?;
    }
    let name = fixers.iter().map(|fixer| fixer.name).collect::<Vec<_>>().join(", ");
    run(workspace, program, &name, own.as_deref().unwrap_or(program.text())).await?;
    for (path, rewritten, original) in &recipes {
        let read =
            Command { arguments: &[path], keep: 2 * MAX_RECIPE_BYTES, ..Command::new(r#"cat -- "$1""#) };
        let now = workspace.sandbox.run(read).await?;
        let now = String::from_utf8(now.bytes).ok().filter(|_| now.exit.passed() && now.cut == 0);
        write(
            workspace,
            path,
            now.and_then(|now| undo(original, rewritten, &now)).as_ref().unwrap_or(original),
        )
        .await?;
    }
    Ok(true)
}

/// Writes from inside the sandbox, where a link leads nowhere new.
async fn write(workspace: &Workspace<'_>, path: &str, text: &str) -> Result<(), FixError> {
    let command = Command { arguments: &[path], input: text.as_bytes(), ..Command::new(r#"cat > "$1""#) };
    Ok(workspace.sandbox.run(command).await.map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_named_by_any_end_of_its_path_and_by_no_other() {
        for output in [
            "[warn] src/a.ts",
            "/workspace/repo/web/src/a.ts\n  1:1 error",
            "--- a/web/src/a.ts",
            "./a.ts:1:1",
        ] {
            assert!(is_named("web/src/a.ts", output), "{output}");
        }
        for output in ["lib/a.ts", "src/a.tsx", "src/data.ts"] {
            assert!(!is_named("web/src/a.ts", output), "{output}");
        }
    }
}
