//! Which routes are open to a maintainer, and to someone who is limited to some repositories. A route that is not
//! named here is closed to the second, and lets only an operator change anything.

use axum::http::Method;
use pitcrew_store::{scope, tokens::Role};

use super::{Server, caller::Caller, problem::Problem};

/// What a route is about.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    /// Its handler shows and does only what the caller may.
    CallersOwn,
    /// The job whose id is in its address.
    Job,
    Delivery,
    /// Runs, the fleet or the settings.
    Deployment,
}

fn subject(route: &str) -> Subject {
    match route {
        "/"
        | "/ui"
        | "/ui/"
        | "/ui/{*rest}"
        | "/ui/help"
        | "/ui/repositories"
        | "/ui/repository"
        | "/ui/insights"
        | "/openapi.json"
        | "/mcp"
        | "/v1/board"
        | "/v1/stats"
        | "/v1/repairs"
        | "/v1/repositories"
        | "/v1/repositories/check"
        | "/v1/insights"
        | "/v1/insights.csv" => Subject::CallersOwn,
        "/ui/repairs/{id}"
        | "/ui/jobs/{id}"
        | "/v1/repairs/{id}"
        | "/v1/jobs/{id}"
        | "/v1/jobs/{id}/events"
        | "/v1/jobs/{id}/log"
        | "/v1/jobs/{id}/retry"
        | "/v1/jobs/{id}/cancel" => Subject::Job,
        "/v1/deliveries/{id}/replay" => Subject::Delivery,
        _ => Subject::Deployment,
    }
}

/// Whether a request can change nothing. MCP's tools only read, although they are called with POST.
pub(super) fn only_reads(method: &Method, route: &str) -> bool {
    method.is_safe() || route == "/mcp"
}

pub(super) fn limited() -> Problem {
    Problem::forbidden("you are limited to the repairs of some repositories. Ask an operator for more")
}

impl Server {
    /// Refuses a caller who may not make this request. `route` is the pattern that `path` has matched.
    pub(super) async fn check_access(
        &self,
        caller: &Caller,
        only_reads: bool,
        route: &str,
        path: &str,
    ) -> Result<(), Problem> {
        let least = if only_reads { Role::Viewer } else { Role::Maintainer };
        if caller.role.is_operator() || (only_reads && !caller.is_limited()) {
            return Ok(());
        } else if caller.role < least {
            return Err(Problem::forbidden(
                "this token is a viewer's, and may only read. Use an operator's, or for a repair a maintainer's",
            ));
        }
        let id = route
            .split('/')
            .zip(path.split('/'))
            .find(|(part, _)| *part == "{id}")
            .and_then(|(_, id)| id.parse().ok());
        let owner = match (subject(route), id) {
            (Subject::CallersOwn, _) => return Ok(()),
            (Subject::Job, Some(id)) => self.query(async |db| scope::owner_of_job(db, id).await).await?,
            (Subject::Delivery, Some(id)) => {
                self.query(async |db| scope::owner_of_delivery(db, id).await).await?
            }
            _ => None,
        };
        match owner {
            Some(owner) if caller.has_role_in(least, &owner.provider, &owner.repo) => Ok(()),
            _ if only_reads => Err(limited()),
            _ => Err(maintains_only()),
        }
    }
}

pub(super) fn maintains_only() -> Problem {
    Problem::forbidden("a maintainer may act only on the repairs of their repositories. Ask an operator")
}
