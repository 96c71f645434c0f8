//! Chooses a tool's version, and the packages that it needs, from the channel's index.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use rattler_conda_types::{GenericVirtualPackage, MatchSpec, ParseStrictness, RepoDataRecord};
use rattler_solve::{SolverImpl, SolverTask, resolvo};

use crate::choice;
use crate::error::{Result, ToolchainError};
use crate::index::Index;
use crate::release::Release;
use crate::tool::{Numbering, Source, Tool};
use crate::wanted::Wanted;

/// What packages may assume of the system. This glibc is that of Debian 10 and Red Hat 8.
const SYSTEM: [(&str, &str); 3] = [("__unix", "0"), ("__linux", "4.18"), ("__glibc", "2.28")];
/// The most versions that are tried, when the best ones cannot be installed.
const MAX_VERSIONS_TRIED: usize = 12;
const SOLVE_TIMEOUT: Duration = Duration::from_secs(60);
/// The most characters that are quoted of the solver's explanation.
const MAX_REASON_CHARS: usize = 400;

/// A version of a tool that can be installed.
pub(crate) struct Solution {
    pub version: String,
    /// Whether it stands in for a version that cannot be had.
    pub stands_in: bool,
    pub packages: Vec<RepoDataRecord>,
}

/// Finds the best version that can be installed. There is none if npm is to bring the one that is wanted.
pub(crate) fn solve(index: &Index, tool: &Tool, wanted: &Wanted) -> Result<Option<Solution>> {
    let mut builds: BTreeMap<String, Vec<RepoDataRecord>> = BTreeMap::new();
    for record in usable_records(index, tool, tool.package)? {
        if let Some(version) = version_of(tool, &record) {
            builds.entry(version).or_default().push(record);
        }
    }
    let mut versions: Vec<(Release, String, Vec<RepoDataRecord>)> = builds
        .into_iter()
        .filter_map(|(version, builds)| Some((tool.numbering.release(&version)?, version, builds)))
        .collect();
    let wanted = choice::settle(wanted, &versions.iter().map(|(release, ..)| *release).collect::<Vec<_>>());
    versions.sort_by_cached_key(|(release, ..)| choice::rank(tool, &wanted, release));

    let npm_can_bring_it = tool.source == Source::ChannelOrNpm && !wanted.unobtainable;
    let mut dependencies =
        Dependencies { seen: HashSet::from([tool.package.to_owned()]), records: Vec::new() };
    let mut first_reason = None;
    for (release, version, builds) in versions.into_iter().take(MAX_VERSIONS_TRIED) {
        let stands_in = !wanted.accepts(&release);
        if stands_in && npm_can_bring_it {
            break;
        }
        dependencies.load(index, tool, &builds)?;
        match packages_for(tool, &builds, &dependencies.records) {
            Ok(packages) => return Ok(Some(Solution { version, stands_in, packages })),
            Err(reason) => first_reason = first_reason.or(Some(reason)),
        }
    }
    if npm_can_bring_it {
        return Ok(None);
    }
    let reason = first_reason.unwrap_or_else(|| format!("the channel has no package {}", tool.package));
    let reason =
        reason.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(MAX_REASON_CHARS).collect();
    Err(ToolchainError::Unavailable { tool: tool.name, reason })
}

/// Gives the version that a build is known by, or nothing for a build that no job means.
fn version_of(tool: &Tool, record: &RepoDataRecord) -> Option<String> {
    let (version, build) =
        (record.package_record.version.to_string(), record.package_record.build.to_string());
    // It becomes part of a path, which scripts hold.
    if !version.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte)) {
        return None;
    }
    match tool.numbering {
        Numbering::Python if ["pypy", "graalpy", "debug"].iter().any(|kind| build.contains(kind)) => None,
        Numbering::Python if build.contains("_cp3") && build.ends_with('t') => Some(version + "t"),
        _ => Some(version),
    }
}

/// Reads the records of a package that can be checked and installed, less the dependencies that are left out.
fn usable_records(index: &Index, tool: &Tool, name: &str) -> Result<Vec<RepoDataRecord>> {
    let mut records = index.records(name)?;
    records
        .retain(|record| record.package_record.sha256.is_some() && !record.package_record.noarch.is_python());
    for record in &mut records {
        record.package_record.depends.retain(|spec| {
            // Python brings its own pip, as a wheel.
            package_name(spec) != "pip" && !tool.without.iter().any(|start| spec.starts_with(start))
        });
    }
    Ok(records)
}

fn package_name(spec: &str) -> &str {
    spec.split([' ', '=', '<', '>', '!', '~', '[']).next().unwrap_or(spec)
}

/// The records of every package that the builds tried so far may need.
struct Dependencies {
    seen: HashSet<String>,
    records: Vec<RepoDataRecord>,
}

impl Dependencies {
    fn load(&mut self, index: &Index, tool: &Tool, builds: &[RepoDataRecord]) -> Result<()> {
        let mut names = self.unseen_names(builds);
        names.extend(
            tool.with.iter().map(|name| (*name).to_owned()).filter(|name| self.seen.insert(name.clone())),
        );
        while let Some(name) = names.pop() {
            let records = usable_records(index, tool, &name)?;
            names.extend(self.unseen_names(&records));
            self.records.extend(records);
        }
        Ok(())
    }

    fn unseen_names(&mut self, records: &[RepoDataRecord]) -> Vec<String> {
        let specs = records.iter().flat_map(|record| &record.package_record.depends);
        specs
            .map(|spec| package_name(spec).to_owned())
            .filter(|name| self.seen.insert(name.clone()))
            .collect()
    }
}

fn packages_for(
    tool: &Tool,
    builds: &[RepoDataRecord],
    dependencies: &[RepoDataRecord],
) -> Result<Vec<RepoDataRecord>, String> {
    let system = SYSTEM.iter().filter_map(|(name, version)| {
        Some(GenericVirtualPackage {
            name: name.parse().ok()?,
            version: version.parse().ok()?,
            build_string: "0".parse().ok()?,
        })
    });
    let names = [tool.package].into_iter().chain(tool.with.iter().copied());
    let specs = names.map(|name| MatchSpec::from_str(name, ParseStrictness::Lenient));
    let task = SolverTask {
        virtual_packages: system.collect(),
        specs: specs.collect::<Result<_, _>>().map_err(|error| error.to_string())?,
        timeout: Some(SOLVE_TIMEOUT),
        ..SolverTask::from_iter([builds.iter().chain(dependencies)])
    };
    resolvo::Solver.solve(task).map(|solved| solved.records).map_err(|error| error.to_string())
}
