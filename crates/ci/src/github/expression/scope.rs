//! Evaluates expressions, templates and conditions against the contexts of one place in a workflow.

use std::cmp::Ordering;

use github_actions_expressions::{
    Expr, SpannedExpr,
    literal::Literal,
    op::{BinExpr, BinOp},
};

use super::{
    functions,
    syntax::{self, Segment},
    text::Text,
    value::Value,
};
use crate::{
    Files, Problem,
    yaml::{self, Node},
};

#[derive(Clone)]
pub(crate) struct Scope<'a> {
    pub files: &'a Files,
    /// A map from each context's name to its value.
    pub contexts: Value,
    /// The lowercase paths whose values CI had and a replay lacks, such as `needs.build.outputs`.
    pub unknown: Vec<String>,
}

impl Scope<'_> {
    pub fn with<'a>(&'a self, contexts: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self { files: self.files, contexts: self.contexts.with(contexts), unknown: self.unknown.clone() }
    }

    /// A node's value, with every expression in it evaluated.
    pub fn value(&self, node: &Node) -> Result<Value, Problem> {
        Ok(match &node.value {
            yaml::Value::Null => Value::Null,
            yaml::Value::Bool(flag) => Value::Bool(*flag),
            yaml::Value::Number { value, .. } => Value::Number(*value),
            yaml::Value::Text(text) => {
                let value = syntax::segments(text).and_then(|segments| self.template(&segments));
                value.map_err(|cause| node.problem(cause))?
            }
            yaml::Value::List(items) => {
                Value::List(items.iter().map(|item| self.value(item)).collect::<Result<_, _>>()?)
            }
            yaml::Value::Map(entries) => {
                let entries = entries.iter().map(|entry| Ok((&*entry.key, self.value(&entry.node)?)));
                Value::map(entries.collect::<Result<Vec<_>, Problem>>()?)
            }
        })
    }

    /// The value of a map's key, which is null if there is none.
    pub fn value_of(&self, map: &Node, key: &str) -> Result<Value, Problem> {
        map.get(key).map_or(Ok(Value::Null), |node| self.value(node))
    }

    /// Whether a map's key is `true`, as a boolean or as text.
    pub fn is_set(&self, map: &Node, key: &str) -> bool {
        self.value_of(map, key).is_ok_and(|value| value.string() == "true")
    }

    /// Whether the `if` of a job or a step lets it run. It does if the answer rests on something unknown.
    pub fn allows(&self, owner: &Node) -> Result<bool, Problem> {
        let Some(node) = owner.get("if") else { return Ok(true) };
        let condition = node.text().ok_or_else(|| node.problem("`if` is not text"))?;
        let holds = syntax::condition_segments(condition).and_then(|segments| match segments.as_slice() {
            [] => Ok(true),
            [Segment::Expression(expression)] => Ok(self.truth(expression)?.unwrap_or(true)),
            segments => Ok(self.template(segments)?.is_truthy()),
        });
        holds.map_err(|cause| node.problem(cause))
    }

    /// Whether an expression is true, or `None` if that rests on something unknown.
    fn truth(&self, expression: &SpannedExpr) -> Result<Option<bool>, String> {
        let is_unknown = |path: &String| self.unknown.iter().any(|unknown| syntax::is_within(path, unknown));
        match &expression.inner {
            Expr::BinExpr(BinExpr { lhs, op: op @ (BinOp::And | BinOp::Or), rhs }) => {
                let decisive = Some(*op == BinOp::Or);
                let left = self.truth(lhs)?;
                if left == decisive {
                    return Ok(left);
                }
                let right = self.truth(rhs)?;
                Ok(if right == decisive { right } else { left.and(right) })
            }
            Expr::UnExpr { expr, .. } => Ok(self.truth(expr)?.map(|holds| !holds)),
            _ if syntax::paths_read(expression).iter().any(is_unknown) => Ok(None),
            expression => Ok(Some(self.evaluate(expression)?.is_truthy())),
        }
    }

    /// A text that is one expression has that expression's type.
    fn template(&self, segments: &[Segment]) -> Result<Value, String> {
        if let [Segment::Expression(expression)] = segments {
            return self.evaluate(expression);
        }
        let mut text = Text::default();
        for segment in segments {
            match segment {
                Segment::Literal(literal) => text.push_str(literal),
                Segment::Expression(inner) => functions::append(&mut text, &self.evaluate(inner)?.text())?,
            }
        }
        Ok(Value::Text(text))
    }

    fn evaluate(&self, expression: &Expr) -> Result<Value, String> {
        Ok(match expression {
            Expr::Literal(Literal::Number(number)) => Value::Number(*number),
            Expr::Literal(Literal::String(text)) => text.as_ref().into(),
            Expr::Literal(Literal::Boolean(flag)) => Value::Bool(*flag),
            Expr::Literal(Literal::Null) | Expr::Star | Expr::Index(_) => Value::Null,
            Expr::Identifier(name) => self.contexts.get(name.as_str()).cloned().unwrap_or_default(),
            Expr::Context(context) => self.follow(&context.parts)?.0,
            Expr::UnExpr { expr, .. } => Value::Bool(!self.evaluate(expr)?.is_truthy()),
            Expr::BinExpr(operation) => self.operate(operation)?.0,
            Expr::Call(call) => {
                let arguments = call.args.iter().map(|argument| self.evaluate(argument));
                functions::call(call.func, &arguments.collect::<Result<Vec<_>, _>>()?, self.files)?
            }
        })
    }

    /// A value, and whether a `*` selected it. That lasts through parentheses, `&&` and `||`.
    fn select(&self, expression: &Expr) -> Result<(Value, bool), String> {
        match expression {
            Expr::Context(context) => self.follow(&context.parts),
            Expr::BinExpr(operation) => self.operate(operation),
            _ => Ok((self.evaluate(expression)?, false)),
        }
    }

    fn operate(&self, BinExpr { lhs, op, rhs }: &BinExpr) -> Result<(Value, bool), String> {
        let (left, is_filtered) = self.select(lhs)?;
        let accepts = match op {
            BinOp::And | BinOp::Or if left.is_truthy() == (*op == BinOp::Or) => {
                return Ok((left, is_filtered));
            }
            BinOp::And | BinOp::Or => return self.select(rhs),
            BinOp::Neq => return Ok((Value::Bool(!left.equals(&self.evaluate(rhs)?)), false)),
            BinOp::Eq => Ordering::is_eq,
            BinOp::Gt => Ordering::is_gt,
            BinOp::Ge => Ordering::is_ge,
            BinOp::Lt => Ordering::is_lt,
            BinOp::Le => Ordering::is_le,
        };
        Ok((Value::Bool(left.compare(&self.evaluate(rhs)?).is_some_and(accepts)), false))
    }

    /// Follows a path such as `a.b[0].*.c`. After a `*`, each further part applies to every value found.
    fn follow(&self, parts: &[SpannedExpr]) -> Result<(Value, bool), String> {
        let Some((head, parts)) = parts.split_first() else { return Ok((Value::Null, false)) };
        let (head, mut is_filtered) = self.select(head)?;
        let mut found = if is_filtered { head.children() } else { vec![&head] };
        for part in parts {
            let key = match &part.inner {
                Expr::Identifier(name) => Some(name.as_str().into()),
                Expr::Index(index) if !matches!(index.inner, Expr::Star) => Some(self.evaluate(index)?),
                _ => None,
            };
            is_filtered |= key.is_none();
            found = match key {
                Some(key) => found.into_iter().filter_map(|value| member(value, &key)).collect(),
                None => found.into_iter().flat_map(Value::children).collect(),
            };
        }
        let mut found = found.into_iter().cloned();
        let value = if is_filtered { Value::List(found.collect()) } else { found.next().unwrap_or_default() };
        Ok((value, is_filtered))
    }
}

fn member<'a>(value: &'a Value, key: &Value) -> Option<&'a Value> {
    match value {
        Value::List(items) => items.get(Some(key.number()).filter(|index| *index >= 0.0)? as usize),
        _ => value.get(&key.string()).filter(|_| key.is_scalar()),
    }
}
