//! Splits a job into the legs of its `parallel` key, under the names that GitLab shows.

use super::{
    event::slug,
    inheritance::flattened,
    variables::{Variables, text_as_gitlab_reads},
};
use crate::{Problem, yaml::Node};

/// GitLab's own limits.
const MAX_LEGS: usize = 200;
const MAX_NAME_BYTES: usize = 1020;

pub(super) struct Leg {
    pub name: String,
    /// `CI_JOB_NAME` and its like.
    pub predefined: Variables,
    pub matrix: Variables,
}

impl Leg {
    /// The leg of a job that has no others.
    pub fn only(id: &str) -> Self {
        Self::new(id, id.to_owned(), Variables::default(), None)
    }

    /// `place` is the leg's number, from 1, and how many legs there are.
    fn new(id: &str, name: String, matrix: Variables, place: Option<(usize, usize)>) -> Self {
        let mut predefined = Variables::default();
        predefined.set_literal("CI_JOB_NAME", &name);
        predefined.set_literal("CI_JOB_NAME_SLUG", &slug(&name));
        predefined.set_literal("CI_JOB_GROUP_NAME", id);
        predefined.set_literal("CI_NODE_TOTAL", &place.map_or(1, |(_, total)| total).to_string());
        if let Some((number, _)) = place {
            predefined.set_literal("CI_NODE_INDEX", &number.to_string());
        }
        Self { name, predefined, matrix }
    }
}

pub(super) fn legs(id: &str, job: &Node) -> Result<Vec<Leg>, Problem> {
    let Some(parallel) = job.get("parallel") else { return Ok(vec![Leg::only(id)]) };
    let out_of_range = || parallel.problem(format!("`parallel` must give from 1 to {MAX_LEGS} jobs"));
    if id.len() > MAX_NAME_BYTES {
        return Err(job.problem(format!("its name is longer than {MAX_NAME_BYTES} bytes")));
    }
    let Some(matrix) = parallel.get("matrix") else {
        let total = parallel.text().and_then(|text| text.parse().ok());
        let total: usize = total.filter(|total| (1..=MAX_LEGS).contains(total)).ok_or_else(out_of_range)?;
        let leg = |number| {
            Leg::new(id, format!("{id} {number}/{total}"), Variables::default(), Some((number, total)))
        };
        return Ok((1..=total).map(leg).collect());
    };

    // Each combination's values as its name lists them, and as variables.
    let mut combinations: Vec<(String, Variables)> = Vec::new();
    for row in flattened(matrix) {
        if row.entries().is_empty() {
            return Err(row.problem("each item of `matrix` must be a map of variables"));
        }
        let mut product = vec![(String::new(), Variables::default())];
        for axis in row.entries() {
            let values =
                flattened(&axis.node).into_iter().map(text_as_gitlab_reads).collect::<Option<Vec<_>>>();
            let values = values.ok_or_else(|| axis.node.problem("a value of `matrix` must be a text"))?;
            if values.is_empty() || combinations.len() + product.len() * values.len() > MAX_LEGS {
                return Err(out_of_range());
            }
            let mut longer = Vec::new();
            for (listed, variables) in &product {
                for value in &values {
                    if listed.len() + value.len() + axis.key.len() > MAX_NAME_BYTES {
                        return Err(
                            row.problem(format!("a leg's name is longer than {MAX_NAME_BYTES} bytes"))
                        );
                    }
                    let mut variables = variables.clone();
                    variables.set(&axis.key, value);
                    longer.push((format!("{listed}, {value}"), variables));
                }
            }
            product = longer;
        }
        combinations.extend(product);
    }
    let total = combinations.len();
    if total == 0 {
        return Err(out_of_range());
    }
    let leg = |((listed, matrix), number): ((String, Variables), usize)| {
        let name = format!("{id}: [{}]", listed.strip_prefix(", ").unwrap_or_default());
        Leg::new(id, name, matrix, Some((number, total)))
    };
    Ok(combinations.into_iter().zip(1..).map(leg).collect())
}
