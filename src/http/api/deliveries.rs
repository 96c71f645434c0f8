//! Stored webhooks: why each was taken or skipped, and taking one again.

use axum::Extension;
use pitcrew_forge::Provider;
use pitcrew_store::{
    Delivery,
    audit::{self, Fact},
    lists::{self, Page, Stored},
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::params::{Id, given, one_of};
use crate::http::{
    Routes, Server, Shared,
    caller::Caller,
    input::Params,
    paging::{PageQuery, PagedReply, Paging, SHORT_PAGE},
    problem::Problem,
    webhook::{self, Webhook, WebhookReceipt, WebhookResponse},
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_deliveries)).routes(routes!(replay_delivery))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DeliveryFilter {
    /// accepted, joined, skipped or ignored.
    state: Option<String>,
    /// Part of a repository's name, or the sender's id of a delivery.
    q: Option<String>,
}

impl Server {
    pub(crate) async fn deliveries(
        &self,
        paging: &Paging,
        filter: &DeliveryFilter,
    ) -> Result<Page<lists::Delivery>, Problem> {
        let (cursor, state) = (paging.cursor(SHORT_PAGE), one_of("state", &filter.state)?);
        self.query(async |db| lists::deliveries(db, cursor, state, given(&filter.q)).await).await
    }
}

/// Lists deliveries, newest first.
#[utoipa::path(get, path = "/v1/deliveries", tag = "fleet", params(PageQuery, DeliveryFilter), responses(
    (status = 200, description = "A page, of 50 deliveries by default", body = Page<lists::Delivery>),
))]
async fn list_deliveries(
    server: Shared,
    paging: Paging,
    Params(filter): Params<DeliveryFilter>,
) -> PagedReply<Page<lists::Delivery>> {
    let page = server.deliveries(&paging, &filter).await?;
    Ok(paging.answer(page.next, page))
}

/// Takes a forge's stored delivery again, under today's settings and policy.
#[utoipa::path(post, path = "/v1/deliveries/{id}/replay", tag = "fleet", params(("id" = i64, Path)), responses(
    (status = 202, description = "A repair has started", body = WebhookReceipt),
    (status = 200, description = "`reason` says why it needs no work", body = WebhookReceipt),
    (status = 409, description = "It is not a forge's, or cannot be read any more"),
))]
async fn replay_delivery(
    server: Shared,
    caller: Extension<Caller>,
    Id(id): Id<i64>,
) -> WebhookResponse<WebhookReceipt> {
    let stored = server.query(async |db| lists::stored_delivery(db, id).await).await?;
    let Stored { provider, delivery_id, event: name, repair_id, body } = stored.ok_or_else(|| {
        Problem::not_found(format!("there is no delivery {id}, or retention has deleted it"))
    })?;
    let provider = Provider::named(&provider)
        .ok_or_else(|| Problem::conflict("only a forge's delivery can be replayed"))?;
    let event = provider.platform().read_event(&name, &body).map_err(|fault| {
        Problem::conflict(format!("its redacted copy cannot be read ({fault}). Redeliver it from the forge"))
    })?;
    // First, since it cannot share the intake's statement, and no replay may go unrecorded.
    let (by, detail) = (caller.acting_as(None), format!("Delivery {id}"));
    let fact = Fact {
        session: None,
        actor: Some(&by),
        kind: "operation",
        action: "replay",
        outcome: "asked",
        detail: &detail,
    };
    server.query(async |db| audit::append(db, None, &fact).await).await?;
    // Under its own id, one that led to no repair would only ever be a duplicate.
    let id = match repair_id {
        Some(_) => delivery_id,
        None => format!("replay-{id}-{:08x}", rand::random::<u32>()),
    };
    // How it was vouched for is not stored, so it gets the lesser trust wherever that is possible.
    let schemes = provider.platform().webhook_schemes();
    let by_secret_token = schemes.iter().any(|it| !it.signs_body && server.deployment.is_set(it.setting));
    let delivery = Delivery { provider: provider.as_str(), id, event: name, body };
    webhook::respond(server.store_webhook(Webhook { delivery, event, by_secret_token }).await?)
}
