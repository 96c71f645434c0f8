//! The settings of sign-in by OpenID Connect.

use pitcrew_policy::RepoGlobs;
use pitcrew_store::tokens::Role;
use secrecy::SecretString;

use super::{Env, entries};

#[derive(Clone)]
pub struct OidcConfig {
    /// The provider's issuer, exactly as it names itself.
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<SecretString>,
    pub scopes: Vec<String>,
    /// The claim that lists a person's groups. A dot leads into an object.
    pub groups_claim: String,
    pub groups: Vec<GroupRole>,
}

/// What the members of a group may do.
#[derive(Clone)]
pub struct GroupRole {
    pub group: String,
    pub role: Role,
    pub repos: Option<RepoGlobs>,
}

pub const ONLY_WITH_REPOS: &str = "only a viewer or a maintainer can be limited to some repositories";

impl OidcConfig {
    pub fn read(env: &Env) -> Option<Self> {
        let issuer = env.base_url("PITCREW_OIDC_ISSUER").and(env.get("PITCREW_OIDC_ISSUER"));
        let (client_id, client_secret) =
            (env.get("PITCREW_OIDC_CLIENT_ID"), env.get("PITCREW_OIDC_CLIENT_SECRET"));
        let groups = env.read("PITCREW_OIDC_GROUPS", |list| {
            entries::each(list, "sre=operator; web=maintainer acme/web-*", group_role)
        });
        let scopes = env.get("PITCREW_OIDC_SCOPES").unwrap_or("profile email").split([' ', ',']);
        let groups_claim = env.get("PITCREW_OIDC_GROUPS_CLAIM").unwrap_or("groups").into();
        let needed =
            ["PITCREW_OIDC_ISSUER", "PITCREW_OIDC_CLIENT_ID", "PITCREW_OIDC_GROUPS", "PITCREW_PUBLIC_URL"];
        let missing: Vec<_> = needed.into_iter().filter(|name| env.get(name).is_none()).collect();
        if !missing.is_empty() && needed[..3].iter().any(|name| !missing.contains(name)) {
            env.complain(format!("sign-in by OpenID Connect also needs {}", missing.join(" and ")));
        }
        Some(Self {
            issuer: issuer?.into(),
            client_id: client_id?.into(),
            client_secret: client_secret.map(Into::into),
            scopes: scopes.filter(|scope| !["", "openid"].contains(scope)).map(Into::into).collect(),
            groups_claim,
            groups: groups?,
        })
    }
}

fn group_role(entry: &str) -> Result<GroupRole, String> {
    let (group, role, repos) = entries::limited(entry)?;
    // A directory's name for a group also holds commas and `=`, but no role.
    let mut values = group.split('=').skip(1).filter_map(|value| value.trim().split([',', ' ']).next());
    if values.any(|word| word.parse::<Role>().is_ok()) && !group.to_lowercase().starts_with("cn=") {
        return Err(entries::JOINED.into());
    }
    match role.to_lowercase().parse() {
        Ok(Role::Operator) if repos.is_some() => Err(format!("limits an operator, and {ONLY_WITH_REPOS}")),
        Ok(role @ (Role::Viewer | Role::Maintainer | Role::Operator)) => {
            Ok(GroupRole { group: group.into(), role, repos })
        }
        _ => Err("names none of the roles viewer, maintainer and operator".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_groups_name_may_hold_commas_but_no_other_entry() {
        let group = |entry| group_role(entry).map(|it| it.group);
        assert_eq!(group("CN=operator,OU=staff=viewer").as_deref(), Ok("CN=operator,OU=staff"));
        for joined in
            ["sre=operator, web=viewer", "web=viewer acme/*, sre=operator", "sre=operator web=viewer"]
        {
            assert_eq!(group(joined), Err(entries::JOINED.into()));
        }
    }
}
