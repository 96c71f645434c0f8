//! The webhooks that were refused for their signature or token, as the pages tell of them.

use pitcrew_store::refused_webhooks::{self, MAX_TIMES, RefusedWebhooks};

use super::visit::Visit;
use crate::http::{Server, problem::Problem};

/// The refusals of one route.
pub struct Refusals(pub RefusedWebhooks);

impl Refusals {
    /// Lists the routes that have refused a webhook lately.
    pub async fn recent(server: &Server) -> Result<Vec<Self>, Problem> {
        let routes = server.query(async |db| refused_webhooks::recent(db).await).await?;
        Ok(routes.into_iter().map(Self).collect())
    }

    /// Returns the last part of the route, which names who sends to it.
    pub fn sender(&self) -> &str {
        self.0.route.rsplit('/').next().unwrap_or_default()
    }

    pub fn count(&self, v: &Visit) -> String {
        v.count(&self.0.times.into()) + if self.0.times < MAX_TIMES { "" } else { "+" }
    }

    /// Says what to put right: in the reader's language if that has words for it, and else as the sender was told.
    pub fn cure(&self, v: &Visit) -> &str {
        v.language.find(&format!("refused.cure.{}", self.sender())).unwrap_or(&self.0.cure)
    }
}
