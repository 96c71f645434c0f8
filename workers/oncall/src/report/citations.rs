//! Finds the commands that a report cites as evidence, and whether they ran.

use pitcrew_shell::{Command, Condition};

use serde_json::Value;

use super::markdown::{Block, spans, unlisted};
use crate::text::{among, fold};

const PROPOSING: &str = "procedure remediation remediations recommendation recommendations recommended next \
    unknown unknowns proposed proposal suggested suggestions rollback mitigation gaps fix";
/// The same in other languages, as parts of a heading, since some set no spaces.
const PROPOSING_ELSEWHERE: &str = "建议 建議 步骤 步驟 方案 处置 修复 回滚 下一步 后续 未知 手順 対応 推奨 不明 권장 조치 \
    empfehlung maßnahme vorgehen recommandation procédure recomenda procedim рекоменда";
const EVIDENCE_ELSEWHERE: &str =
    "证据 證據 証拠 依据 根拠 증거 근거 beleg beweis preuve evidencia evidência доказательств";
const SUMMARY_ELSEWHERE: &str =
    "摘要 总结 總結 概要 原因 影响 影響 요약 원인 zusammenfassung ursache résumé resumen resumo causa";
const DIAGNOSTIC: &str = "kubectl oc helm aws gcloud az psql mysql sqlite3 redis-cli mongosh systemctl \
    journalctl docker podman terraform curl wget dig nslookup ping ss netstat lsof ps df du free dmesg cat \
    grep tail head ls find git openssl nc ssh jq promtool";
/// Programs whose names also begin lines of output and prose, so they count only with an option or a path.
const AMBIGUOUS: &str = "free cat head tail find ping ssh docker mysql psql curl";
const SUBCOMMANDS: &str = "ps logs inspect stats images compose exec top events info";

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Evidence,
    Proposal,
    Other,
}

impl Section {
    fn named(title: &str) -> Option<Self> {
        let title = title.to_lowercase();
        let in_english = title.split(|c: char| !c.is_alphabetic()).find_map(|word| match word {
            "evidence" => Some(Self::Evidence),
            "summary" | "cause" | "impact" => Some(Self::Other),
            word => among(word, PROPOSING).then_some(Self::Proposal),
        });
        let elsewhere = [
            (EVIDENCE_ELSEWHERE, Self::Evidence),
            (PROPOSING_ELSEWHERE, Self::Proposal),
            (SUMMARY_ELSEWHERE, Self::Other),
        ];
        let names = |(parts, _): &(&str, Self)| parts.split_whitespace().any(|part| title.contains(part));
        in_english.or(elsewhere.into_iter().find(names).map(|(_, section)| section))
    }
}

/// Returns the kind of section that each block is in. What stands under an unknown heading counts as evidence.
pub fn sections(blocks: &[Block]) -> Vec<Section> {
    let mut open = Vec::<(usize, Section)>::new();
    let section = |block: &Block| {
        if let Block::Heading { level, title } = block {
            open.retain(|(outer, _)| outer < level);
            // A report's own title may hold any word, and must not exempt what is under it.
            if *level > 1 || title.split_whitespace().count() <= 2 {
                let inherited = open.last().map_or(Section::Evidence, |&(_, section)| section);
                open.push((*level, Section::named(title).unwrap_or(inherited)));
            }
        }
        open.last().map_or(Section::Other, |&(_, section)| section)
    };
    blocks.iter().map(section).collect()
}

pub fn in_markdown(blocks: &[Block]) -> Vec<String> {
    let mut cited = Vec::new();
    for (block, section) in blocks.iter().zip(sections(blocks)) {
        let is_evidence = section == Section::Evidence;
        match block {
            _ if section == Section::Proposal => {}
            Block::Line(line) | Block::Heading { title: line, .. } => cited.extend(inline(line, is_evidence)),
            Block::Fence { label, .. } if among(label, "remediation blocked") => {}
            Block::Fence { label, body } => {
                // Beside lines with a prompt, the others are output.
                let has_prompt = body.lines().any(|line| line.trim_start().starts_with("$ "));
                let is_script = is_evidence && !has_prompt && among(label, "sh bash shell zsh");
                cited.extend(fenced(body, is_script));
            }
        }
    }
    cited
}

fn inline(line: &str, counts_plain: bool) -> Vec<String> {
    if counts_plain
        && !line.contains('`')
        && let Some(command) = citation(unlisted(line), false)
    {
        return vec![command];
    }
    let code = spans(line).into_iter().filter(|&(_, is_code)| is_code);
    // A table's cell has its pipes escaped.
    let unescape = |code: &str| {
        if line.trim_start().starts_with('|') { code.replace("\\|", "|") } else { code.to_owned() }
    };
    code.filter_map(|(code, _)| citation(&unescape(code), counts_plain)).collect()
}

fn fenced(body: &str, counts_plain: bool) -> Vec<String> {
    let (mut cited, mut lines) = (Vec::new(), body.lines());
    while let Some(line) = lines.next() {
        let Some(mut command) = citation(line.trim(), counts_plain) else { continue };
        let end = command.split_once("<<").and_then(|(_, rest)| rest.split_whitespace().next());
        let end = end.map(|end| end.trim_matches(['-', '\'', '"']).to_owned());
        if let Some(end) = end.filter(|end| !end.is_empty() && end.chars().all(char::is_alphabetic)) {
            command
                .extend(lines.by_ref().take_while(|line| line.trim() != end).flat_map(|line| ["\n", line]));
            command.extend(["\n", end.as_str()]);
        }
        let mut quote = open_quote(None, &command);
        while (quote.is_some() || command.ends_with(['\\', '|']) || command.ends_with("&&"))
            && let Some(more) = lines.next()
        {
            quote = open_quote(quote, more);
            command.extend(["\n", more.trim_end()]);
        }
        cited.push(command);
    }
    cited
}

/// The quote that is still open after `text`.
fn open_quote(mut quote: Option<char>, text: &str) -> Option<char> {
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(open), _) if open == c => quote = None,
            (None | Some('"'), '\\') => drop(chars.next()),
            (None, '\'' | '"') => quote = Some(c),
            (None, '#') => drop(chars.find(|&c| c == '\n')),
            _ => {}
        }
    }
    quote
}

fn citation(code: &str, counts_plain: bool) -> Option<String> {
    if let Some(command) = code.strip_prefix("$ ") {
        return Some(command.trim().to_owned());
    }
    let (program, args) = code.split_once(' ').filter(|_| counts_plain)?;
    let has_operand =
        || args.split(' ').any(|arg| arg.contains(['-', '/', '.', ':']) || among(arg, SUBCOMMANDS));
    (among(program, DIAGNOSTIC) && (!among(program, AMBIGUOUS) || has_operand())).then(|| code.to_owned())
}

pub fn in_json(value: &Value, is_evidence: bool, cited: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| in_json(item, is_evidence, cited)),
        Value::Object(fields) => {
            for (name, value) in fields {
                match value.as_str().map(str::trim) {
                    Some(command) if is_evidence && name == "command" => {
                        cited.push(command.strip_prefix("$ ").unwrap_or(command).to_owned());
                    }
                    _ => in_json(value, is_evidence || name.eq_ignore_ascii_case("evidence"), cited),
                }
            }
        }
        Value::String(text) if is_evidence => cited.extend(inline(text, false)),
        _ => {}
    }
}

/// A script, in the two forms in which a citation is compared with it.
pub struct Script {
    folded: String,
    lists: Vec<Vec<Command>>,
}

impl Script {
    pub fn new(text: &str) -> Self {
        let folded = fold(text);
        // A query is not shell: no part of it ran on its own.
        let lists = if folded.starts_with("prometheus ") { None } else { pitcrew_shell::commands(text) };
        let mut lists = lists.unwrap_or_default();
        for command in lists.iter_mut().flatten() {
            command.words.iter_mut().chain(&mut command.input).for_each(|word| *word = fold(word));
        }
        Self { folded, lists }
    }

    /// Says whether this script shows that the cited one ran. `passed` is whether this script exited with 0,
    /// without which nothing after `&&` is known to have run.
    pub fn proves(&self, passed: bool, cited: &Self) -> bool {
        let Some(wanted @ [first, rest @ ..]) = cited.lists.last().map(Vec::as_slice) else {
            return self.folded == cited.folded;
        };
        let is_at = |list: &[Command], start: usize| {
            let (run, after) = list[start..].split_at(wanted.len());
            let is_same = |(a, b): (&Command, &Command)| {
                (&a.words, &a.input, a.is_piped) == (&b.words, &b.input, b.is_piped)
                    && (a.is_piped || a.condition == b.condition)
            };
            let was_reached = match run[0].condition {
                Condition::None => true,
                Condition::Success => passed && after.iter().all(|it| it.condition == Condition::Success),
                Condition::Failure => false,
            };
            was_reached
                && run[0].words == first.words
                && run[0].input == first.input
                && run[1..].iter().zip(rest).all(is_same)
        };
        let is_in = |list: &Vec<Command>| {
            (0..(list.len() + 1).saturating_sub(wanted.len())).any(|start| is_at(list, start))
        };
        self.folded == cited.folded || self.lists.iter().any(is_in)
    }
}
