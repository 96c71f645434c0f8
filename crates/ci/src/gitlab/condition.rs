//! Evaluates the expressions of `rules:if` and `only:variables`.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    context::{Context, quoted},
    variables::Variables,
};

const MAX_TOKENS: usize = 500;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\$\w+|\$\{\w+\}|"[^"]*"|'[^']*'|/(?:\\.|[^/\\])+/[ismU]*|[=!][=~]|&&|\|\||\w+|\S"#)
        .expect("a valid pattern")
});

#[derive(Clone, Copy, PartialEq)]
enum Operand<'a> {
    Null,
    Bool(bool),
    Text(&'a str),
}

impl Operand<'_> {
    /// What `&&` and `||` go by. They are Ruby's, so an empty text counts as true.
    fn is_set(self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    /// What a whole expression and `!` go by.
    fn is_present(self) -> bool {
        self.is_set() && !matches!(self, Self::Text(text) if text.trim().is_empty())
    }
}

/// The error is a problem's cause.
pub(super) fn holds(context: &Context, expression: &str, variables: &Variables) -> Result<bool, String> {
    let tokens: Vec<_> =
        TOKEN.find_iter(expression).take(MAX_TOKENS + 1).map(|token| token.as_str()).collect();
    if tokens.len() > MAX_TOKENS {
        return Err(format!("a condition has more than {MAX_TOKENS} parts"));
    }
    let mut parser = Parser { context, variables, expression, rest: &tokens };
    let result = parser.disjunction()?;
    match parser.rest.first() {
        None => Ok(result.is_present()),
        extra => Err(parser.unexpected(extra.copied())),
    }
}

struct Parser<'a> {
    context: &'a Context<'a>,
    variables: &'a Variables,
    expression: &'a str,
    rest: &'a [&'a str],
}

impl<'a> Parser<'a> {
    fn take(&mut self, accepted: &[&str]) -> Option<&'a str> {
        self.rest.first().filter(|token| accepted.contains(token))?;
        self.rest.split_off_first().copied()
    }

    fn unexpected(&self, token: Option<&str>) -> String {
        match token {
            Some(token) => format!("{} is out of place in {}", quoted(token), quoted(self.expression)),
            None => format!("the condition {} ends too soon", quoted(self.expression)),
        }
    }

    fn disjunction(&mut self) -> Result<Operand<'a>, String> {
        let mut left = self.conjunction()?;
        while self.take(&["||"]).is_some() {
            let right = self.conjunction()?;
            left = if left.is_set() { left } else { right };
        }
        Ok(left)
    }

    fn conjunction(&mut self) -> Result<Operand<'a>, String> {
        let mut left = self.comparison()?;
        while self.take(&["&&"]).is_some() {
            let right = self.comparison()?;
            left = if left.is_set() { right } else { left };
        }
        Ok(left)
    }

    fn comparison(&mut self) -> Result<Operand<'a>, String> {
        let mut left = self.operand()?;
        while let Some(operator) = self.take(&["==", "!=", "=~", "!~"]) {
            let right = self.operand()?;
            let agree = if operator.ends_with('=') { left == right } else { self.matches(left, right)? };
            left = Operand::Bool(agree == operator.starts_with('='));
        }
        Ok(left)
    }

    fn matches(&self, left: Operand, right: Operand) -> Result<bool, String> {
        let Operand::Text(pattern) = right else { return Ok(false) };
        let text = if let Operand::Text(text) = left { text } else { "" };
        // GitLab searches a right side that has no slashes for the left side.
        Ok(self.context.matches(pattern, text)?.unwrap_or_else(|| pattern.contains(text)))
    }

    fn operand(&mut self) -> Result<Operand<'a>, String> {
        let token = self.rest.split_off_first().copied().ok_or_else(|| self.unexpected(None))?;
        match token.as_bytes() {
            b"(" => {
                let inner = self.disjunction()?;
                self.take(&[")"]).map(|_| inner).ok_or_else(|| self.unexpected(self.rest.first().copied()))
            }
            b"!" => Ok(Operand::Bool(!self.operand()?.is_present())),
            b"null" => Ok(Operand::Null),
            b"true" | b"false" => Ok(Operand::Bool(token == "true")),
            [b'$', _, ..] => {
                let name = token.trim_matches(['$', '{', '}']);
                Ok(self.variables.get(name).map_or(Operand::Null, Operand::Text))
            }
            [b'"' | b'\'', _, ..] => Ok(Operand::Text(&token[1..token.len() - 1])),
            [b'/', _, ..] => Ok(Operand::Text(token)),
            _ => Err(self.unexpected(Some(token))),
        }
    }
}
