//! The manual's links lead somewhere, and its tables of settings are those of `.env.example`.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const PAGE_PATH: &str = r"docs/([a-z/-]+\.md(?:#[a-z-]+)?)";
const TABLES: &str = "<!-- The rest is made from .env.example: see contributing.md. -->\n";

fn files(paths: &[&str]) -> Vec<PathBuf> {
    let mut unseen: Vec<_> = paths.iter().map(|path| Path::new(ROOT).join(path)).collect();
    let mut found = Vec::new();
    while let Some(path) = unseen.pop() {
        if path.is_file() {
            found.push(path);
        } else if !path.ends_with("target") && !path.ends_with("node_modules") {
            unseen.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        }
    }
    found
}

fn links(page: &Path) -> Vec<String> {
    let image = Regex::new(r#"src="([^"]+)""#).unwrap();
    let text = fs::read_to_string(page).unwrap();
    let targets = Parser::new_ext(&text, Options::ENABLE_TABLES).flat_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => vec![dest_url.to_string()],
        Event::Html(html) | Event::InlineHtml(html) => {
            image.captures_iter(&html).map(|found| found[1].to_owned()).collect()
        }
        _ => Vec::new(),
    });
    targets.filter(|target| !target.contains("://")).collect()
}

/// As GitHub makes them from headings.
fn anchors(page: &Path) -> Vec<String> {
    let (mut found, mut heading) = (Vec::new(), String::new());
    for event in Parser::new(&fs::read_to_string(page).unwrap()) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                let words = heading.to_lowercase().replace(' ', "-");
                found.push(words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', ""));
            }
            _ => {}
        }
    }
    found
}

/// The file that a link in `page` leads to, if that exists and has the link's anchor.
fn follow(page: &Path, link: &str) -> Option<PathBuf> {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() { page.to_owned() } else { page.with_file_name(path) };
    let target = target.canonicalize().ok()?;
    (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor)).then_some(target)
}

#[test]
fn every_link_leads_somewhere_and_the_readme_to_every_page() {
    let mut pages = files(&["docs", "benchmarks/README.md"]);
    pages.retain(|path| path.extension().is_some_and(|it| it == "md"));
    let readme = Path::new(ROOT).join("README.md");
    let mut faults = Vec::new();
    for page in pages.iter().chain([&readme]) {
        let broken = links(page).into_iter().filter(|link| follow(page, link).is_none());
        faults.extend(broken.map(|link| format!("{}: {link} leads nowhere", page.display())));
    }
    let listed: BTreeSet<_> = links(&readme).iter().filter_map(|link| follow(&readme, link)).collect();
    let unlisted = pages.iter().filter(|page| !listed.contains(&page.canonicalize().unwrap()));
    faults.extend(unlisted.map(|page| format!("the README does not list {}", page.display())));
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn every_page_that_the_source_names_exists() {
    let named = Regex::new(PAGE_PATH).unwrap();
    let readme = Path::new(ROOT).join("README.md");
    let (mut seen, mut faults) = (0, Vec::new());
    let code = files(&["src", "workers", "crates", "migrations", "tests", "benchmarks/runner"]);
    for file in code.into_iter().chain(files(&["scripts", "deploy", ".github", "Makefile", ".env.example"])) {
        for path in named.find_iter(&String::from_utf8_lossy(&fs::read(&file).unwrap())) {
            seen += 1;
            if follow(&readme, path.as_str()).is_none() {
                faults.push(format!("{}: {}", file.display(), path.as_str()));
            }
        }
    }
    assert!(seen > 0 && faults.is_empty(), "{faults:#?}");
}

/// A section for each group of the file but its preamble. A group's first line is its title, and then a note.
fn tables(example: &str) -> String {
    let named = Regex::new(PAGE_PATH).unwrap();
    let mut page = String::new();
    for group in example.split("\n\n").skip(1) {
        let mut lines = group.lines();
        let (title, note) = lines.next().unwrap().strip_prefix("# ").unwrap().split_once('.').unwrap();
        page += &format!("\n### {title}\n\n");
        if !note.is_empty() {
            page += &format!("{}\n\n", named.replace_all(note.trim(), "[$1]($1)"));
        }
        page += "| Setting | Default | Meaning |\n| --- | --- | --- |\n";
        for line in lines {
            let (name, rest) = line.strip_prefix('#').unwrap().split_once('=').unwrap();
            let (default, meaning) = rest.split_once(" # ").unwrap_or((rest, ""));
            let default =
                if default.trim().is_empty() { String::new() } else { format!("`{}`", default.trim()) };
            page +=
                &format!("| `{name}` | {default} | {} |\n", meaning.replace('*', r"\*").replace('|', r"\|"));
        }
    }
    page
}

/// A test in `src/config` ties the example file to the code.
#[test]
fn the_configuration_page_has_the_example_files_settings() {
    let path = Path::new(ROOT).join("docs/configuration.md");
    let page = fs::read_to_string(&path).unwrap();
    let (prose, found) = page.split_once(TABLES).unwrap();
    let wanted = tables(include_str!("../.env.example"));
    if found != wanted && env::var_os("UPDATE_MANUAL").is_some() {
        return fs::write(path, [prose, TABLES, &wanted].concat()).unwrap();
    }
    let difference = found.lines().zip(wanted.lines()).find(|(found, wanted)| found != wanted);
    assert!(found == wanted, "run `UPDATE_MANUAL=1 cargo test --test integration manual::`. {difference:#?}");
}
