//! The values of GitHub's expressions, with its rules for converting and comparing them.

use std::{cmp::Ordering, collections::HashSet, sync::Arc};

use github_actions_expressions::Evaluation;

use super::text::Text;

/// Unlike [`Evaluation`], it keeps the order of keys, which job names depend on, and where text came from.
#[derive(Clone, Debug, Default)]
pub(crate) enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Text(Text),
    List(Arc<[Value]>),
    Map(Arc<[(String, Value)]>),
}

impl Value {
    /// A map of these entries. Keys ignore case, and the first of two equal keys wins.
    pub fn map<K: Into<String>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        let mut seen = HashSet::new();
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value));
        Self::Map(entries.filter(|(key, _): &(String, _)| seen.insert(key.to_ascii_lowercase())).collect())
    }

    /// This map with more entries, which replace those that it has.
    pub fn with<'a>(&'a self, entries: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let kept = self.entries().iter().map(|(key, value)| (key.as_str(), value.clone()));
        Self::map(entries.into_iter().chain(kept))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries().iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }

    /// A map's value for this key as a string, which is empty if there is none.
    pub fn string_of(&self, key: &str) -> String {
        self.get(key).map(Value::string).unwrap_or_default()
    }

    pub fn entries(&self) -> &[(String, Value)] {
        match self {
            Self::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A list's items or a map's values.
    pub fn children(&self) -> Vec<&Value> {
        match self {
            Self::List(items) => items.iter().collect(),
            _ => self.entries().iter().map(|(_, value)| value).collect(),
        }
    }

    /// Every scalar in it that is not empty, at any depth and in order.
    pub fn leaves(&self) -> Vec<String> {
        if self.is_scalar() {
            return Some(self.string()).filter(|leaf| !leaf.is_empty()).into_iter().collect();
        }
        self.children().into_iter().flat_map(Value::leaves).collect()
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self, Self::List(_) | Self::Map(_))
    }

    pub fn is_truthy(&self) -> bool {
        self.evaluation().as_boolean()
    }

    pub fn number(&self) -> f64 {
        self.evaluation().as_number()
    }

    pub fn text(&self) -> Text {
        match self {
            Self::Text(text) => text.clone(),
            _ => self.string().into(),
        }
    }

    pub fn string(&self) -> String {
        self.evaluation().sema().to_string()
    }

    /// GitHub's loose comparison. A list or a map equals only itself.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::List(left), Self::List(right)) => Arc::ptr_eq(left, right).then_some(Ordering::Equal),
            (Self::Map(left), Self::Map(right)) => Arc::ptr_eq(left, right).then_some(Ordering::Equal),
            _ => self.evaluation().sema().partial_cmp(&other.evaluation().sema()),
        }
    }

    pub fn equals(&self, other: &Self) -> bool {
        self.compare(other) == Some(Ordering::Equal)
    }

    /// The same scalar in the library's terms. No conversion looks inside a list or a map.
    fn evaluation(&self) -> Evaluation {
        match self {
            Self::Null => Evaluation::Null,
            Self::Bool(flag) => Evaluation::Boolean(*flag),
            Self::Number(number) => Evaluation::Number(*number),
            Self::Text(text) => Evaluation::String(text.as_str().to_owned()),
            Self::List(_) => Evaluation::Array(Vec::new()),
            Self::Map(_) => Evaluation::Object(Default::default()),
        }
    }
}

impl From<&str> for Value {
    fn from(trusted: &str) -> Self {
        Self::Text(trusted.into())
    }
}

impl From<String> for Value {
    fn from(trusted: String) -> Self {
        Self::Text(trusted.into())
    }
}
