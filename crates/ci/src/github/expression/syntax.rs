//! Finds and parses the expressions in a definition, and tells what they read.

use github_actions_expressions::{Expr, SpannedExpr};

use crate::{Problem, yaml::Node};

/// GitHub's own limit on the length of an expression.
const MAX_EXPRESSION_BYTES: usize = 21_000;
/// The parser bounds nesting, but not a chain of operators, which is evaluated by recursion.
const MAX_OPERATORS: usize = 200;
const CONTEXTS: &[&str] = &[
    "github", "env", "vars", "job", "jobs", "steps", "runner", "secrets", "strategy", "matrix", "needs",
    "inputs",
];

pub(super) enum Segment<'a> {
    Literal(&'a str),
    Expression(SpannedExpr<'a>),
}

pub(super) fn parse(source: &str) -> Result<SpannedExpr<'_>, String> {
    if source.len() > MAX_EXPRESSION_BYTES {
        return Err(format!("an expression is longer than {MAX_EXPRESSION_BYTES} bytes"));
    }
    let code = source.split('\'').step_by(2);
    let operators = code.flat_map(|code| code.split(|c| !"&|=<>".contains(c))).filter(|run| !run.is_empty());
    if operators.count() > MAX_OPERATORS {
        return Err(format!("an expression has more than {MAX_OPERATORS} operators"));
    }
    let expression = Expr::parse(source).map_err(|error| match error {
        github_actions_expressions::Error::Syntax(error) => {
            format!("an expression is not valid: {}", error.message)
        }
        github_actions_expressions::Error::Call(error) => format!("an expression is not valid: {error}"),
        error => format!("an expression is not valid: {error}"),
    })?;
    let paths = paths_read(&expression);
    let mut heads = paths.iter().filter_map(|path| path.split('.').next());
    match heads.find(|head| !CONTEXTS.contains(head)) {
        Some(head) => Err(format!("an expression reads `{head}`, which is not a context")),
        None => Ok(expression),
    }
}

/// Splits a text into its `${{ }}` expressions and what stands between them.
pub(super) fn segments(mut template: &str) -> Result<Vec<Segment<'_>>, String> {
    let mut segments = Vec::new();
    while let Some((literal, rest)) = template.split_once("${{") {
        let mut is_quoted = false;
        let is_end = |&(index, letter): &(usize, char)| {
            is_quoted ^= letter == '\'';
            !is_quoted && rest[index..].starts_with("}}")
        };
        let (end, _) = rest.char_indices().find(is_end).ok_or("an expression has no closing `}}`")?;
        segments.extend((!literal.is_empty()).then_some(Segment::Literal(literal)));
        segments.push(Segment::Expression(parse(&rest[..end])?));
        template = &rest[end + 2..];
    }
    segments.extend((!template.is_empty()).then_some(Segment::Literal(template)));
    Ok(segments)
}

/// The same for an `if`, which may leave out its braces.
pub(super) fn condition_segments(condition: &str) -> Result<Vec<Segment<'_>>, String> {
    if condition.contains("${{") || condition.trim().is_empty() {
        return segments(condition);
    }
    Ok(vec![Segment::Expression(parse(condition)?)])
}

/// What an expression reads, as lowercase paths such as `needs.build.outputs.tag`.
pub(super) fn paths_read(expression: &SpannedExpr) -> Vec<String> {
    let contexts = expression.contexts().into_iter().map(|(context, _)| context);
    let named = contexts
        .filter(|context| matches!(context.parts.first().map(|head| &head.inner), Some(Expr::Identifier(_))));
    named.filter_map(|context| context.as_pattern()).collect()
}

/// Whether one path is the other, or lies below it.
pub(crate) fn is_within(path: &str, parent: &str) -> bool {
    path.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// What all expressions in a node read, or the first that is not valid.
pub(crate) fn reads(node: &Node) -> Result<Vec<String>, Problem> {
    let mut paths = Vec::new();
    collect_reads(node, false, &mut paths)?;
    Ok(paths)
}

pub(crate) fn reads_context(node: &Node, context: &str) -> bool {
    reads(node).is_ok_and(|paths| paths.iter().any(|path| is_within(path, context)))
}

fn collect_reads(node: &Node, is_condition: bool, paths: &mut Vec<String>) -> Result<(), Problem> {
    if let Some(text) = node.text() {
        let segments = if is_condition { condition_segments(text) } else { segments(text) };
        for segment in segments.map_err(|cause| node.problem(cause))? {
            if let Segment::Expression(expression) = segment {
                paths.extend(paths_read(&expression));
            }
        }
    } else if node.is_list() {
        node.items().iter().try_for_each(|item| collect_reads(item, false, paths))?;
    }
    let is_step_or_job = ["run", "uses", "steps"].iter().any(|key| node.get(key).is_some());
    let mut entries = node.entries().iter();
    entries.try_for_each(|entry| collect_reads(&entry.node, is_step_or_job && &*entry.key == "if", paths))
}
