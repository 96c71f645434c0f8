//! Who is calling, and which repositories they may see and act on.

use pitcrew_forge::Provider;
use pitcrew_policy::RepoGlobs;
use pitcrew_queue::Db;
use pitcrew_store::{
    scope::{self, Scope},
    tokens::{Holder, Person, Role},
};

use crate::config::GroupRole;

/// The holder of a valid token, secret or sign-in. A guarded route has it as an extension of its request and its
/// response.
#[derive(Clone)]
pub struct Caller {
    /// The token's or the person's name, or `None` for the deployment's own token, which names nobody.
    pub name: Option<String>,
    /// The highest of its roles.
    pub role: Role,
    /// The token or the secret, in words. It is stored with the alerts that it delivers.
    pub credential: String,
    /// Each role that it has, and the repositories that this is limited to.
    grants: Vec<(Role, Option<RepoGlobs>)>,
}

impl Caller {
    /// Whoever holds the deployment's token or the receiver's secret that is in this setting.
    pub fn holding(setting: &str) -> Self {
        Self {
            name: None,
            role: Role::Operator,
            credential: setting.into(),
            grants: vec![(Role::Operator, None)],
        }
    }

    /// Gives a person the roles of all their groups. `None` if no group has one.
    pub fn of_person(Person { name, groups }: Person, roles: &[GroupRole]) -> Option<Self> {
        let own = roles.iter().filter(|it| it.group == "*" || groups.contains(&it.group));
        let grants: Vec<_> = own.map(|it| (it.role, it.repos.clone())).collect();
        let role = grants.iter().map(|(role, _)| *role).max()?;
        Some(Self { credential: format!("the sign-in of {name}"), name: Some(name), role, grants })
    }

    pub fn may_act(&self) -> bool {
        self.role.is_operator()
    }

    /// Whether it sees nothing but the repairs of some repositories.
    pub fn is_limited(&self) -> bool {
        self.grants.iter().all(|(_, repos)| repos.is_some())
    }

    /// Whether it has at least this role in a repository.
    pub fn has_role_in(&self, least: Role, provider: &str, repo: &str) -> bool {
        self.grants.iter().any(|(role, repos)| {
            *role >= least && repos.as_ref().is_none_or(|repos| repos.matches(provider, repo))
        })
    }

    /// Whether it may see the repository that is written `forge:owner/name`.
    pub fn sees(&self, full_name: &str) -> bool {
        full_name
            .split_once(':')
            .is_some_and(|(provider, repo)| self.has_role_in(Role::Viewer, provider, repo))
    }

    pub async fn scope(&self, db: &Db) -> sqlx::Result<Scope> {
        if !self.is_limited() {
            return Ok(Scope::Everything);
        }
        let repos = scope::known_repos(db).await?;
        let names = repos.iter().flat_map(|repo| Provider::ALL.map(|provider| format!("{provider}:{repo}")));
        Ok(Scope::Repositories(names.filter(|name| self.sees(name)).collect()))
    }

    /// Returns the name to record. A named token speaks only for itself; the shared one may say for whom it acts.
    pub fn acting_as(&self, claimed: Option<&str>) -> String {
        let claimed = claimed.map(str::trim).filter(|name| !name.is_empty());
        self.name.as_deref().or(claimed).unwrap_or("operator").chars().take(200).collect()
    }
}

impl From<Holder> for Caller {
    fn from(Holder { name, role, repos }: Holder) -> Self {
        let Some((name, role)) = name.zip(role) else { return Self::holding("PITCREW_TOKEN") };
        // A limit that cannot be read holds no repository.
        let grants = vec![(role, repos.map(|repos| repos.parse().unwrap_or_default()))];
        Self { credential: format!("the token {name}"), name: Some(name), role, grants }
    }
}
