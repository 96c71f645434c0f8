//! The proof of a patch for a fault that CI does not see: a new test, which fails without the rest of the patch.

use pitcrew_forge::git::Patch;
use pitcrew_weakening::is_test_file;
use serde::{Deserialize, Serialize};

use crate::{Check, Checks, FixEngine, FixError, Reproduction, Role, workspace::Reach};

/// Why a patch that passes every check is sent back once.
pub(crate) const NO_NEW_TEST: &str = "no new test fails without the rest of the patch";

/// A patch's tests, and what they showed without the rest of it.
#[derive(Serialize, Deserialize)]
pub struct NewTest {
    pub files: Vec<String>,
    /// The check that fails with those files alone.
    pub failure: Check,
}

impl FixEngine<'_> {
    /// Looks for a check that passed on the untouched commit, fails twice with only the patch's test files, and passes
    /// a second time with the whole patch. `after` is its first run with that.
    pub(crate) async fn find_new_test(
        &mut self,
        patch: &Patch,
        before: &Reproduction,
        after: &Checks,
    ) -> Result<Option<NewTest>, FixError> {
        let (repository, reach) = (self.input.env.repository().await?, Reach::Only(&before.hosts));
        let changes = repository.changes(patch).await?;
        let tests: Vec<_> =
            changes.iter().filter(|change| is_test_file(&String::from_utf8_lossy(&change.path))).collect();
        if tests.len() == changes.len()
            || !tests.iter().any(|test| test.lines.is_some_and(|(added, _)| added > 0))
        {
            return Ok(None);
        }
        let paths: Vec<_> = tests.iter().map(|test| &test.path[..]).collect();
        let only_tests = repository.part_of(patch, &paths).await?;
        let passes = |checks: &Checks, check: &Check| {
            checks.find(check).is_some_and(|it| it.passed() && it.role != Role::Aside)
        };

        let mut failures = Box::pin(self.run_clean(&only_tests, before, reach, false)).await?.0;
        failures.retain(|check| {
            check.exited_with_error() && passes(&before.checks, check) && passes(after, check)
        });
        for (tree, must_pass) in [(&only_tests, false), (patch, true)] {
            if !failures.is_empty() {
                let again = Box::pin(self.run_clean(tree, before, reach, false)).await?;
                failures.retain(|check| {
                    again
                        .find(check)
                        .is_some_and(|it| if must_pass { it.passed() } else { it.exited_with_error() })
                });
            }
        }
        let files = paths.iter().map(|path| self.input.services.redactor.redact(path).into()).collect();
        Ok(failures.into_iter().next().map(|failure| NewTest { files, failure }))
    }
}
